/* A command's processes: one of them, or its shepherd, and all below. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "protocol/sample.pb-c.h"

Hp__Sample__Command *hp_family_new(pid_t holder);
void hp_family_add(Hp__Sample__Command *command, pid_t pid);
void hp_family_add_below(Hp__Sample__Command *command, pid_t parent);

/* Containers on one machine, and the hosts of `bootstrap = local`, see each other's processes. */
bool hp_is_on_this_host(pid_t pid);
