/* The receiving end of `hproxy copy`. It blocks, so it runs as a shepherd's command. */
#pragma once

#include "agent/copy/intake.h"

/* Stops at the first failure, and keeps what was whole by then. The umask should be 0. */
int hp_unpack(struct hp_intake *intake, struct hp_error *error);

/* Unpacks stdin, in a process of its own. */
_Noreturn void hp_unpack_main(void);
