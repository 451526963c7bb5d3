/* The user's agents on this host that are in the caller's scope. Each context has an origin of its own, a
 * retired one drains beside its successor, and a login's agent is the origin of its commands' calls. Whatever
 * looks at the user's work finds them all here. */
#pragma once

#include "protocol/hproxy.pb-c.h"
#include "proxy/call.h"
#include "system/agent_socket.h"

struct hp_known_origin {
    char *name;       /* HOST:PID, as in the id 17@HOST:PID. */
    char *socket;     /* NULL for the caller's own, whose launches go by their numbers alone. */
    Hp__Status *tree; /* NULL if it did not answer. */
    bool is_logins;
};

/* The caller's own comes first, if it has one, and those that have retired come last. */
struct hp_origins {
    struct hp_known_origin *at;
    size_t count;
};

/* Starts no agent. With line->patience set, the trees' links are not measured. */
struct hp_origins hp_origins_find(const struct hp_command_line *line);
struct hp_agent_sockets hp_origins_list_sockets(const struct hp_command_line *line); /* Asks none of them. */
void hp_origins_free(struct hp_origins *origins);

const struct hp_known_origin *hp_origins_own(const struct hp_origins *origins); /* Or NULL. */
void hp_origins_tell_silent(const struct hp_origins *origins);                  /* On stderr. */

/* `line`, aimed at that origin. It borrows from both. */
struct hp_command_line hp_origin_line(const struct hp_command_line *line,
                                      const struct hp_known_origin *origin);

/* Makes a call that names no host. The failure of the caller's own origin is fatal, and another's returns
 * false: one terminal's frozen agent must not blind the others. */
bool hp_origin_ask(const struct hp_command_line *line, const struct hp_known_origin *origin,
                   struct hp_listener listener);
