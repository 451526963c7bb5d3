/* A rank is those processes of a command that have its number: a wrapper script, the program, its helpers. */
#pragma once

#include "protocol/sample.pb-c.h"

/* Sums up each command's ranks from its processes. `cpu_folder` is /sys/devices/system/cpu. */
void hp_sample_ranks(Hp__Sample *sample, const char *cpu_folder);
