/* OpenSSH's options, sorted into those that we act on, those that we pass to the login, and those that only
 * the system's ssh can serve. */
#pragma once

#include "proxy/command_line.h"

size_t hp_ssh_options_take(struct hp_command_line *line, char **words);  /* Returns how many words it took. */
void hp_ssh_option_user(struct hp_command_line *line, const char *user); /* The first one given stands. */

/* Splits an option's value at spaces outside quotes, and drops the quotes. */
void hp_ssh_split_words(struct hp_strings *words, const char *text);
