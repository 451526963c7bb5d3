/* Asks the person at our terminal what the logins of this call want to know, one question at a time. */
#pragma once

#include <poll.h>

#include "proxy/command_line.h"

/* The socket that logins may ask; or "" if this call does not prompt, or has no terminal. */
const char *hp_prompter_open(const struct hp_command_line *line);
struct pollfd hp_prompter_poll(void); /* fd is -1 if it is not open. */

/* Waits until the question is answered or withdrawn, or a signal has come. Meanwhile the call neither reads
 * stdin nor prints, so a password cannot reach a command, and nothing overwrites the prompt. */
void hp_prompter_serve(void);
