#include <stdlib.h>
#include <string.h>

#include "proxy/call.h"
#include "proxy/copy/supply.h"
#include "proxy/fatal.h"

/* In scp's way, which would make a file with that name. */
static void refuse_host_in(const char *destination, const struct hp_strings *hosts)
{
    char *host = hp_strndup(destination, strcspn(destination, ":"));

    if (strchr(destination, ':') && hp_strings_contain(hosts, host))
        hp_fatal("the destination is a path alone: leave out \"%s:\", or write ./ before it", host);
    free(host);
}

static int copy_main(struct hp_command_line *line)
{
    if (line->words.count < 2)
        hp_fatal("`hproxy copy` needs hosts, one source or more, and a destination");
    refuse_host_in(line->words.at[line->words.count - 1], &line->hosts);
    line->action = HP_COPY;
    struct hp_supply supply = { 0 };
    hp_supply_open(&supply, line);
    int status = hp_call(line, &(struct hp_listener){ .supply = &supply });
    hp_supply_close(&supply);
    return status;
}

const struct hp_subcommand hp_copy_subcommand = {
    .name = "copy",
    .arguments = "HOSTS SOURCE... DEST",
    .summary = "files and folders to every host, as cp -r would",
    .hosts = HP_NEEDS_HOSTS,
    .words = HP_COMMAND_WORDS,
    .main = copy_main,
};
