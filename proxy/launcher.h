/* Knows an MPI launcher by the daemon that it asks us to start. */
#pragma once

#include <sys/types.h>

#include "protocol/base/text.h"

enum hp_launcher { HP_NO_LAUNCHER, HP_HYDRA, HP_OPEN_MPI };

enum hp_launcher hp_launcher_of(const struct hp_strings *words);

pid_t hp_launcher_pid(void); /* Of the one that has called us. */

/* Whether our stderr is /dev/null, as it is for the calls that Open MPI 5 makes from a node. */
bool hp_launcher_discards_stderr(void);

/* Sees to it that the user gets the cause, which is on our stderr. Hydra may then wait for ever for its
 * proxy: if our parent is that Hydra, and the user has left its own clean-up on, this ends it. */
void hp_launcher_call_failed(const struct hp_strings *words, bool may_have_started);
