/* Finds or starts the agent on the caller's own host that is to be a call's origin. */
#pragma once

#include "proxy/command_line.h"
#include "system/rendezvous.h"

/* A connection to line->origin if that is set; else, if `may_nest`, to the agent of the command that we are
 * part of; else to the one at the rendezvous, which is started if the action needs one. Returns -1, and
 * leaves `error` empty, when there is none. */
int hp_own_agent_connect(const struct hp_command_line *line, bool may_nest, struct hp_rendezvous *rendezvous,
                         struct hp_error *error);

/* The command that has started us, if hproxy started that. */
struct hp_parent {
    uint64_t seat, command;
    const char *socket; /* Of its agent; NULL if there is no such command. */
};
struct hp_parent hp_parent_of_this_process(void);
