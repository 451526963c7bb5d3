/* `hproxy copy`: from here to every host. */
#pragma once

#include "proxy/command_line.h"

/* The line's words are the sources and then the destination. Returns the exit status. */
int hp_send(const struct hp_command_line *line, bool preserves);
