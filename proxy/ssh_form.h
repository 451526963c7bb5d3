/* ssh's command line, with our settings added. Every call starts so: a subcommand stands where the host
 * would. */
#pragma once

#include "proxy/command_line.h"

/* Stops at a subcommand: then it sets line->subcommand, and returns the index of its name. Else 0, or -1. */
int hp_ssh_form_parse(struct hp_command_line *line, char **argv, struct hp_error *error);
