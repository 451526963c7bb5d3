/* Knows an MPI launcher by the daemon that it asks us to start. */
#pragma once

#include "protocol/base/text.h"

enum hp_launcher { HP_NO_LAUNCHER, HP_HYDRA, HP_OPEN_MPI };

enum hp_launcher hp_launcher_of(const struct hp_strings *words);

/* Hydra waits for ever for a proxy whose remote shell has failed. If our parent is that Hydra, and the user
 * has left its own clean-up on, this ends it. */
void hp_launcher_end_hydra(const struct hp_strings *words);
