/* The near end of a login to a persistent agent. For the connector only: it blocks. */
#pragma once

#include <netdb.h>

#include "protocol/base/timer.h"
#include "protocol/error.h"

/* Runs `command` there, on our stdin and stdout, and exits. It returns only if nothing has run: with the
 * reason in `error` if the host has a card, and with none if it has not. */
void hp_persistent_visit(const struct addrinfo *addresses, const char *command, hp_time connect_timeout,
                         struct hp_error *error);
