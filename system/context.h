/* A process's *context* is all that it passes on to its descendants and that they cannot put back: ids and
 * groups, capabilities, namespaces, root directory, cgroups, seccomp, keyring and the like. A process may
 * start commands for another only if their contexts are equal. Limits and priority are compared apart, since
 * they can be lowered: see traits.h. */
#pragma once

#include <stdint.h>

uint64_t hp_context_of_process(void);
/* Without what is new in each login: its keyring, and the number of its systemd scope. */
uint64_t hp_context_of_login(void);
