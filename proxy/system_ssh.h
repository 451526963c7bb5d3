/* The system's ssh, which does what hproxy does not, and whose configuration says what a name means. */
#pragma once

#include "proxy/command_line.h"
#include "system/rendezvous.h"

char *hp_ssh_find(void); /* The caller frees. Empty if there is none. */

/* Changes when a file of ssh's configuration does. The agent cannot look: the home directory may hang. */
uint64_t hp_ssh_stamp(const struct hp_command_line *line, const struct hp_rendezvous *rendezvous);

_Noreturn void hp_ssh_hand_over(const struct hp_command_line *line, const char *reason);

bool hp_ssh_could_prompt(const struct hp_command_line *line); /* Whether someone is there to answer. */
