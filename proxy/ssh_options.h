/* OpenSSH's options, sorted into those that we act on, those that we pass to the login, and those that only
 * the system's ssh can serve. A value that ssh would refuse is left to it too, so that it says why. */
#pragma once

#include "proxy/command_line.h"
#include "proxy/ssh_grammar.h"

/* All of ssh's letters, as getopt wants them. */
#define HP_SSH_LETTERS "1246ACGKMNTVXYafgknqstvxyB:D:E:F:I:J:L:O:P:Q:R:S:W:b:c:e:i:l:m:o:p:w:"

/* `value` is NULL for a switch. */
void hp_ssh_option_take(struct hp_command_line *line, char letter, const char *value);
void hp_ssh_option_leave(struct hp_command_line *line, const char *reason); /* To the system's ssh. */

/* Those that a subcommand may share, each named by its letter. Ends with a zeroed one. */
extern const struct hp_option hp_shared_ssh_options[];
bool hp_ssh_option_is_shared(const struct hp_option *option, const struct hp_subcommand *subcommand);
