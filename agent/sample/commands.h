/* The commands that this user's agents tend on this host, with their processes. */
#pragma once

#include <stdbool.h>

#include "protocol/sample.pb-c.h"

void hp_sample_commands(Hp__Sample *sample);

bool hp_is_client(const Hp__Sample__Process *process); /* Whether it is an hproxy. */
