/* Where a user's processes on one host find their agent: a socket in a private folder.
 *
 *     RUNTIME-DIR/hproxy-UID/KEY       the agent that takes new calls
 *     RUNTIME-DIR/hproxy-UID/KEY.PID   the same socket, for as long as that agent lives
 *
 * KEY stands for the host's name, the wire version and the batch job. So a new release starts its own agent,
 * and so does each job: both the caller's, and the one whose cgroup or step this process is in. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "protocol/error.h"

/* Also in that folder: a link to .ssh/config in passwd's home, which a static hproxy cannot look up. */
#define HP_SSH_CONFIG_LINK "ssh-config"

struct hp_rendezvous {
    char folder[76], socket[96];
    bool in_job; /* The caller is. */
};

/* Makes the folder if need be, and checks that it is ours alone. */
int hp_rendezvous_open(struct hp_rendezvous *rendezvous, const char *runtime_dir, const char *job,
                       struct hp_error *error);
int hp_rendezvous_make_folder(const struct hp_rendezvous *rendezvous, struct hp_error *error);

/* A connection to the agent with that pid, or to the current one for 0; -1 if it is not there. */
int hp_rendezvous_connect(const struct hp_rendezvous *rendezvous, pid_t pid);

/* A connection to the current agent. If there is none, one caller of all who race gets to `start` it, with
 * a socket that already listens. */
typedef int hp_agent_starter(int listener, void *context, struct hp_error *error);
int hp_rendezvous_join(const struct hp_rendezvous *rendezvous, hp_agent_starter *start, void *context,
                       struct hp_error *error);

/* Visits each KEY.PID: the current agent's, those of retired ones, and those that killed ones have left. */
void hp_rendezvous_each(const struct hp_rendezvous *rendezvous,
                        void (*visit)(const char *name, pid_t pid, bool lives));

int hp_listen_at(const char *path); /* Replaces what is there. */
bool hp_peer_is_us(int fd);
