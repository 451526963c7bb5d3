/* The agent's local socket, where clients bring calls and logins come for their tickets. */
#pragma once

#include "system/rendezvous.h"

void hp_door_open(int listener, const struct hp_rendezvous *rendezvous);
void hp_door_link_ssh_config(const struct hp_rendezvous *rendezvous);
void hp_door_retire(void *context); /* Leaves the shared name to the next agent. */
void hp_door_close(void);
const struct hp_rendezvous *hp_door_rendezvous(void);
