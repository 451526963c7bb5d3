/* Prints the events of all this host's origins as they happen. */
#pragma once

#include "proxy/command_line.h"

/* Ends when the caller's own origin retires, and returns the exit status. */
int hp_follow(struct hp_command_line *line);
