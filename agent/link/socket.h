/* A connected socket as a conduit. */
#pragma once

#include "agent/link/conduit.h"
#include "system/talk.h"

struct hp_conduit *hp_socket_new(int fd); /* Takes the descriptor. */

/* These are only for conduits that hp_socket_new has made. */
void hp_socket_read(struct hp_conduit *conduit);
void hp_socket_pass(struct hp_conduit *conduit, struct hp_fds fds);
void hp_socket_rides_on(struct hp_conduit *conduit, const char *ssh_connection, bool as_client);
