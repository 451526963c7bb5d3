/* A subcommand's own command line, as its description in subcommand.h has it. */
#pragma once

#include "proxy/command_line.h"

/* Reads the words after words[0], which is the name of line->subcommand. */
int hp_subcommand_form_parse(struct hp_command_line *line, char **words, struct hp_error *error);
