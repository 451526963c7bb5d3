/* getopt_long, over options that are collected at run time. Unlike getopt, it takes no abbreviation: one
 * that is unique today could be another tool's word, or a later option's. Only one reader works at a time. */
#pragma once

#include <getopt.h>

#include "protocol/base/text.h"

/* One spelling of an option. */
struct hp_known_option {
    enum { HP_OWN_OPTION, HP_COMMON_OPTION, HP_SSH_OPTION, HP_FOREIGN_OPTION } kind;
    int has_value;       /* no_argument, required_argument or optional_argument */
    const char *meaning; /* The option's main name; for a foreign one, the advice. Borrowed. */
    char name[32];       /* Without dashes. */
};

/* Starts zeroed. */
struct hp_option_reader {
    bool takes_single_dash; /* Long names need only one dash, as for mpirun. */
    struct hp_known_option *known;
    size_t known_count;
    struct option *long_options;
    struct hp_buffer letters;
    char **words;
    int word_count;
};

struct hp_argument {
    enum { HP_OPTIONS_END, HP_OPERAND, HP_OPTION, HP_OPTION_LACKS_VALUE, HP_OPTION_UNKNOWN } kind;
    const struct hp_known_option *option; /* NULL unless it is known. */
    const char *word;                     /* Where it stands. Letters may share one. */
    const char *value;                    /* Or NULL. */
    char letter;                          /* 0 unless it was given as one. */
};

/* Adds `option` under each of `names`, such as "-n -np --ranks". The first to have a name keeps it. */
void hp_option_reader_add(struct hp_option_reader *reader, const char *names, struct hp_known_option option);

/* Reads from words[1] on. They end with NULL, and are borrowed. */
void hp_option_reader_start(struct hp_option_reader *reader, char **words);
/* Options end after `--`, or with the words. */
struct hp_argument hp_option_reader_next(struct hp_option_reader *reader);
char **
hp_option_reader_rest(const struct hp_option_reader *reader); /* The words not yet read to their end. */
void hp_option_reader_skip(struct hp_option_reader *reader, size_t count); /* So many of those. */
void hp_option_reader_free(struct hp_option_reader *reader);

/* The name of the long option that `word` was probably meant to be, or NULL. */
const char *hp_option_reader_guess(const struct hp_option_reader *reader, const char *word);
