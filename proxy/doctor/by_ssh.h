/* Runs a command on many hosts with the system's ssh alone, for where no agent can start, even here. */
#pragma once

#include "proxy/call.h"

/* Gives `input` to line->words on each of line->hosts, and tells the listener of
 * their output and results. Each host has the `timeout` setting's time from its turn. */
void hp_run_by_ssh(const struct hp_command_line *line, const char *input, const struct hp_listener *listener);
