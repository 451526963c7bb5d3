/* A mistyped subcommand reads as a host's name, and a real host may have just that name. So the call is
 * always made, and these only add a suggestion where it fails. */
#pragma once

#include "proxy/command_line.h"

/* The name of the subcommand that the line's host resembles, or NULL. */
const char *hp_mistyped_subcommand(const struct hp_command_line *line);

/* Suggests that subcommand on stderr, unless ssh's configuration or the resolver knows the host. */
void hp_mistyped_tell(const struct hp_command_line *line);
