/* A subcommand's own options, as the user gave them. Each is asked for by its long name. */
#pragma once

#include "proxy/command_line.h"

void hp_option_set(struct hp_command_line *line, const char *name, const char *value); /* "" for a switch. */

const char *hp_option(const struct hp_command_line *line, const char *name); /* The last value, "" or NULL. */
/* All of its values. The caller frees. */
struct hp_strings hp_option_values(const struct hp_command_line *line, const char *name);
uint32_t hp_option_count(const struct hp_command_line *line, const char *name); /* Above zero; 0 if absent. */
/* A time above zero, written as in settings. */
hp_time hp_option_time(const struct hp_command_line *line, const char *name, hp_time fallback);
hp_time hp_option_interval(const struct hp_command_line *line); /* --interval, for what repeats. */

/* Rows for a subcommand's table, with other tools' words for the same. */
#define HP_ENV_OPTION(others)                                                                    \
    {                                                                                            \
        .name = "--env", .value = "NAME[=VALUE]", .help = "set a variable", .synonyms = (others) \
    }
#define HP_CWD_OPTION(others)                                                                  \
    {                                                                                          \
        .name = "--cwd", .value = "DIR", .help = "run in that directory", .synonyms = (others) \
    }
void hp_options_apply_env_and_cwd(struct hp_command_line *line); /* To line->env and line->cwd. */
