/* Finds what logins' premises are now. That can block, so a process of its own does it, with a thread for
 * each check: a slow resolver then holds up only the names that need it. */
#pragma once

#include "protocol/node.h"

/* As in hp_io. */
void *hp_check_start(void *context, struct hp_name *name, const Hp__Check *order);
void hp_check_cancel(void *item);
