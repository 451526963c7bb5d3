#include "proxy/help.h"

#include "proxy/command_line.h"
#include "proxy/fatal.h"

static int help_main(struct hp_command_line *line)
{
    const struct hp_subcommand *subject =
        line->words.count > 0 ? hp_subcommand_find(line->words.at[0]) : NULL;

    if (line->words.count > 1)
        hp_fatal("`hproxy help` takes one command's name");
    if (line->words.count > 0 && !subject)
        hp_fatal("there is no command \"%s\"; `hproxy help` lists them", line->words.at[0]);
    hp_help_print(subject);
    return 0;
}

const struct hp_subcommand hp_help_subcommand = {
    .name = "help",
    .arguments = "[COMMAND]",
    .summary = "this list, or a command's options",
    .words = HP_SOME_WORDS,
    .main = help_main,
};
