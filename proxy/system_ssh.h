/* The system's ssh, which does what hproxy does not, and whose configuration says what a name means. */
#pragma once

#include "proxy/command_line.h"
#include "system/rendezvous.h"

char *hp_ssh_find(void); /* The caller frees. Empty if there is none. */

/* Of ssh's configuration files. */
struct hp_ssh_stamp {
    uint64_t hash; /* Changes when they do, or a variable that they use. */
    bool runs_programs, has_variables;
};
struct hp_ssh_stamp hp_ssh_stamp(const struct hp_command_line *line, const struct hp_rendezvous *rendezvous);

_Noreturn void hp_ssh_hand_over(const struct hp_command_line *line, const char *reason);

bool hp_ssh_could_prompt(const struct hp_command_line *line); /* Whether someone is there to answer. */
