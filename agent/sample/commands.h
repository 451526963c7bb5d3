/* The commands that this user's agents tend on this host, with their processes. */
#pragma once

#include "protocol/sample.pb-c.h"

void hp_sample_commands(Hp__Sample *sample);
