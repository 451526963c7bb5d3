/* `hproxy copy --gather`: from every host to a directory of its own here. */
#pragma once

#include "proxy/command_line.h"

/* The line's words are the sources and then the destination. Returns the exit status. */
int hp_gather(const struct hp_command_line *line, bool preserves);
