/* The agent's local sockets, where clients bring calls and logins come for the ticket. */
#pragma once

#include "system/agent_socket.h"

/* Opens the agent's own socket, before there is a loop. `fd` is a listener at the rendezvous; or, for a
 * login's agent, a connection from that login. */
int hp_door_prepare(int fd, const struct hp_rendezvous *rendezvous, bool is_logins);
void hp_door_link_ssh_config(const struct hp_rendezvous *rendezvous);
void hp_door_open(void);
void hp_door_retire(void *context); /* Leaves the rendezvous to the next agent. */
void hp_door_close(void);

const struct hp_rendezvous *hp_door_rendezvous(void);
const struct hp_agent_socket *hp_door_socket(void);
