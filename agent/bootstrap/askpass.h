/* BatchMode does not reach the ssh that logs in to a jump host. That one would open a dialog, or else send
 * empty passwords, which get users locked out. So this program stands in as its SSH_ASKPASS. */
#pragma once

#include <stdbool.h>

void hp_askpass_offer(void); /* In a connector, before it becomes ssh. */

bool hp_askpass_was_called(const char *program);
_Noreturn void hp_askpass_main(const char *question);
