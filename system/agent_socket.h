/* Every agent listens on a socket of its own, which needs no file, so that nobody else can be in its way. Its
 * name ends in a random number, and both ends check the peer's user.
 *
 *     hproxy-UID-INSTALLATION-SCOPE-KIND-PID-RANDOM */
#pragma once

#include "protocol/base/text.h"
#include "system/rendezvous.h"

struct hp_agent_socket {
    char name[96];
    pid_t pid;
    bool is_in_scope; /* It belongs to the same batch job as we do, or like us to none. */
    bool is_logins;   /* A login has started it, and not a caller on this host. */
};

struct hp_agent_sockets {
    struct hp_agent_socket *at; /* The caller frees. */
    size_t count;
};

/* Returns this process's listening socket, or -1 with errno set. */
int hp_agent_socket_listen(struct hp_agent_socket *own, const struct hp_rendezvous *rendezvous,
                           bool is_logins, uint64_t random);
/* Never waits. Returns -1 with errno set: to ECONNREFUSED if no agent of ours has that name. */
int hp_agent_socket_connect(const char *name);
bool hp_agent_socket_is_in_scope(const char *name, const struct hp_rendezvous *rendezvous);
/* Those of this user on this host, retired ones too. Another user can add names, but no connection to them.
 */
struct hp_agent_sockets hp_agent_sockets_list(const struct hp_rendezvous *rendezvous);
