/* Where a caller finds its origin: a socket in a private directory, RUNTIME-DIR/hproxy-UID.
 *
 * The socket's name stands for the host's name, the wire version, the batch job, and the caller's context,
 * hard limits and priority. So callers share an origin only where they cannot tell. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "protocol/error.h"

/* Also in that directory: a link to .ssh/config in passwd's home, which a static hproxy cannot look up. */
#define HP_SSH_CONFIG_LINK "ssh-config"

struct hp_rendezvous {
    const char *runtime_dir;
    uint32_t installation; /* Agents with another runtime-dir, or another name for this host, stay apart. */
    uint32_t scope;        /* The wire version and the batch job. */
    uint64_t context;      /* Both of those, and hp_context_of_process. */
    bool in_job;
    char directory[84], socket[104]; /* Empty until it has been opened. */
};

/* Borrows `runtime_dir`, and touches no file there. */
void hp_rendezvous_init(struct hp_rendezvous *rendezvous, const char *runtime_dir, const char *job);
/* Finds or makes a directory that is ours alone. May be repeated, since a cleaner can remove it. */
int hp_rendezvous_open(struct hp_rendezvous *rendezvous, struct hp_error *error);

int hp_rendezvous_connect(const struct hp_rendezvous *rendezvous); /* -1 if no origin is there. */

/* A connection to the origin. If there is none, one caller of all who race gets to `start` it, with a socket
 * that already listens. */
typedef int hp_agent_starter(int listener, void *context, struct hp_error *error);
int hp_rendezvous_join(const struct hp_rendezvous *rendezvous, hp_agent_starter *start, void *context,
                       struct hp_error *error);

int hp_listen_at(const char *path); /* Replaces what is there. */
bool hp_peer_is_us(int fd);
