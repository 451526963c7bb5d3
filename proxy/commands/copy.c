#include "proxy/call.h"
#include "proxy/fatal.h"

static int copy_main(struct hp_command_line *line)
{
    if (line->words.count < 2)
        hp_fatal("`hproxy copy` needs hosts, one source or more, and a destination");
    line->action = HP_COPY;
    return hp_call(line, NULL);
}

const struct hp_subcommand hp_copy_subcommand = {
    .name = "copy",
    .arguments = "HOSTS SOURCE... DEST",
    .summary = "files and folders to every host, as cp -r would",
    .hosts = HP_NEEDS_HOSTS,
    .words = HP_COMMAND_WORDS,
    .main = copy_main,
};
