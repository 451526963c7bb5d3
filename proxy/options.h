/* A subcommand's own options, as the user gave them. Each is asked for by its long name. */
#pragma once

#include "proxy/command_line.h"

/* Takes words[0], and its value, if it is one of the subcommand's options. Returns how many words it took. */
size_t hp_options_take(struct hp_command_line *line, char **words);

const char *hp_option(const struct hp_command_line *line, const char *name); /* The last value, "" or NULL. */
/* All of its values. The caller frees. */
struct hp_strings hp_option_values(const struct hp_command_line *line, const char *name);
uint32_t hp_option_count(const struct hp_command_line *line, const char *name); /* Above zero; 0 if absent. */
/* A time above zero, written as in settings. */
hp_time hp_option_time(const struct hp_command_line *line, const char *name, hp_time fallback);
hp_time hp_option_interval(const struct hp_command_line *line); /* --interval, for what repeats. */

#define HP_ENV_OPTION                                                      \
    {                                                                      \
        .name = "--env", .value = "NAME[=VALUE]", .help = "set a variable" \
    }
#define HP_CWD_OPTION                                                    \
    {                                                                    \
        .name = "--cwd", .value = "DIR", .help = "run in that directory" \
    }
void hp_options_apply_env_and_cwd(struct hp_command_line *line); /* To line->env and line->cwd. */
