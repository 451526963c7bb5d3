/* The lines for commands and processes, which ps and top share. The caller frees each. */
#pragma once

#include "protocol/sample.pb-c.h"

char *hp_process_heading(int cpus_width);
char *hp_process_row(const Hp__Sample__Command *command, const Hp__Sample__Process *process, int cpus_width);
char *hp_command_row(const Hp__Sample *sample, const Hp__Sample__Command *command);

/* How wide the column of bindings must be for this sample, which may be NULL, and for `width` so far. */
int hp_cpus_width(const Hp__Sample *sample, int width);

const char *hp_state_name(uint32_t state); /* Of a letter in /proc/PID/stat. */
