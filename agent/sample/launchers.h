/* What is launched from this host. */
#pragma once

#include "protocol/sample.pb-c.h"
#include "system/agent_socket.h"

/* Adds this user's MPI launchers, since each starts the ranks of its own host with no shepherd; and the hosts
 * on which our agent has commands running, which are in a tree that the caller may not see. */
void hp_sample_launchers(Hp__Sample *sample, const struct hp_agent_sockets *origins);
