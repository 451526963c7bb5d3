/* One of hproxy's subcommands: what its command line may hold, and what carries it out. Each lives in a file
 * of its own, and subcommands.c lists them. The parser and --help both read these descriptions. */
#pragma once

#include <stddef.h>

struct hp_command_line;

struct hp_option {
    const char *name;     /* "--window". A setting's name gives that setting more spellings. */
    const char *value;    /* What --help calls its value; NULL for a switch. */
    const char *help;     /* NULL leaves it out of --help. */
    const char *aliases;  /* "-n -np". They go before ssh's letters. */
    const char *synonyms; /* Other tools' words for just the same, which --help leaves out. */
};

/* Words of other tools that we do not take, as they mean something else here, or differ among the tools. */
struct hp_foreign_option {
    const char *names;  /* "-f -hostfile" */
    const char *advice; /* What to do instead. */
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
    const struct hp_option *options;                 /* Ends with a zeroed one. May be NULL. */
    const struct hp_foreign_option *foreign_options; /* Likewise. */
    /* Which of hp_shared_ssh_options it takes. NULL for all if it has hosts, and else for none. */
    const char *ssh_letters;
    /* Takes an option in a form that getopt cannot read, and returns how many words that was. May be NULL. */
    size_t (*take_unusual)(struct hp_command_line *line, char **words);
    int (*main)(struct hp_command_line *line); /* Returns the exit status. */
};

extern const struct hp_subcommand *const hp_subcommands[]; /* In the order of --help. Ends with NULL. */
const struct hp_subcommand *hp_subcommand_find(const char *name); /* Or NULL. */
