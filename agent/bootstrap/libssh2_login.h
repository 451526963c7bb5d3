/* The quick way in: libssh2 needs a quarter of ssh's time and a tenth of its CPU. It is used only where it
 * does just what ssh would, and any doubt is left to ssh to settle. */
#pragma once

#include <netdb.h>

#include "agent/bootstrap/ssh_config.h"

/* Runs the command and exits with its status, or fails the connector. Returns only if ssh should take over,
 * with the reason. */
const char *hp_libssh2_login(const struct hp_ssh_config *config, const struct addrinfo *addresses,
                             const char *command);
