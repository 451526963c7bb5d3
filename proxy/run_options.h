/* The options of `hproxy run`. A mistake in them is fatal. */
#pragma once

#include "proxy/command_line.h"

size_t hp_run_options_take(struct hp_command_line *line,
                           char **words); /* Returns how many words it took, or 0. */
void hp_run_options_check(const struct hp_command_line *line);
