/* A login by the system's ssh. The connector stays as its parent: it reads ssh's log to learn how far the
 * login has come, passes on all else that is said, and takes ssh's questions to the caller. */
#pragma once

#include <stdbool.h>

#include "protocol/base/text.h"

#define HP_SSH_LOG_OPTION "-oLogLevel=DEBUG1" /* `argv` must have this. */

/* `prompter` is the socket of a caller who can answer, or "". Exits as ssh does, or fails the connector. */
_Noreturn void hp_ssh_login(const struct hp_strings *argv, const char *prompter, bool has_proxy);
