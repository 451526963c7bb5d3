/* One of hproxy's subcommands: what its command line may hold, and what carries it out. Each lives in a file
 * of its own, and subcommands.c lists them. The parser and --help both read these descriptions. */
#pragma once

#include <stddef.h>

struct hp_command_line;

struct hp_option {
    const char *name;    /* "--window" */
    const char *value;   /* What --help calls its value; NULL for a switch. */
    const char *help;    /* NULL leaves it out of --help. */
    const char *aliases; /* "-n -np". They go before ssh's letters. */
};

#define HP_JSON_OPTION                                \
    {                                                 \
        .name = "--json", .help = "the same, as JSON" \
    }

struct hp_subcommand {
    const char *name, *arguments, *summary;
    const char *details; /* More lines for its own --help, or NULL. */
    /* The first word that is no option. */
    enum { HP_NO_HOSTS, HP_MAY_HAVE_HOSTS, HP_NEEDS_HOSTS } hosts;
    /* The words after it. A command's first word ends the options. */
    enum { HP_NO_WORDS, HP_SOME_WORDS, HP_COMMAND_WORDS } words;
    const struct hp_option *options; /* Ends with a zeroed one. May be NULL. */
    const char *mistaken_letters;    /* Options of ssh's that would be meant as another program's, or NULL. */
    int (*main)(struct hp_command_line *line); /* Returns the exit status. */
};

extern const struct hp_subcommand *const hp_subcommands[]; /* In the order of --help. Ends with NULL. */
