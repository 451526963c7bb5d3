/* This program as ssh's SSH_ASKPASS. It passes each question to the connector, which asks the caller.
 *
 * It also stands in where nobody can answer, since BatchMode does not reach the ssh that logs in to a jump
 * host. That one would open a dialog, or else send empty passwords, which get users locked out. */
#pragma once

#include <stdbool.h>

/* In a connector, before it starts ssh. `socket` is where it takes questions, or "". */
void hp_askpass_offer(const char *socket);

bool hp_askpass_was_called(const char *program);
_Noreturn void hp_askpass_main(const char *question);
