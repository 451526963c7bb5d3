#pragma once

#include <netdb.h>

#include "agent/bootstrap/ssh_config.h"

/* A socket connected to the host's sshd, by whichever of its addresses answers first. Otherwise fails the
 * connector. The agent keeps the time. */
int hp_ssh_connect(const struct hp_ssh_config *config, const struct addrinfo *addresses);
