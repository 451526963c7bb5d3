/* The receiving end of `hproxy copy`. It blocks, so it runs as a shepherd's command. */
#pragma once

#include "agent/copy/intake.h"

/* Stops at the first failure, and keeps what was whole by then. The umask should be 0. */
int hp_unpack(struct hp_intake *intake, struct hp_error *error);

int hp_unpack_main(char **argv); /* The task, which unpacks stdin. */
