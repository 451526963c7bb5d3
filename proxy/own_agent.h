/* Finds, starts and stops the agent on the caller's own host. */
#pragma once

#include "proxy/command_line.h"
#include "system/rendezvous.h"

/* A connection to the agent, which is started if the action needs one. Otherwise returns -1, and leaves
 * `error` empty, when there is none. */
int hp_own_agent_connect(const struct hp_command_line *line, struct hp_rendezvous *rendezvous,
                         struct hp_error *error);

/* For `down --force`: a retired agent takes no requests, but TERM ends its commands. */
void hp_own_agent_stop_retired(const struct hp_command_line *line);
