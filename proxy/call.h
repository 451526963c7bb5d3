#pragma once

#include "proxy/command_line.h"

/* Makes the call through this host's agent, and returns the exit status. May hand over to ssh instead. */
int hp_call(const struct hp_command_line *line);
