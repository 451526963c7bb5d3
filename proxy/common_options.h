/* The options that every form of the command line takes: the settings, --help and --version. */
#pragma once

#include "proxy/command_line.h"
#include "proxy/option_reader.h"

void hp_common_options_add(struct hp_option_reader *reader);
int hp_common_option_take(struct hp_command_line *line, const struct hp_argument *argument,
                          struct hp_error *error);

/* Whether `option` is all that follows words[0]. Only then do -h and -V ask for help and the version: among
 * other words they may be another tool's, or a slip, and must not end the call with status 0. */
bool hp_option_stands_alone(char *const *words, const char *option);

/* Says what is wrong with an option that the reader did not accept. Returns -1. */
int hp_option_refuse(const struct hp_command_line *line, const struct hp_option_reader *reader,
                     const struct hp_argument *argument, struct hp_error *error);
