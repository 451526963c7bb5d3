/* The agent's answer to a login on its host: a ticket, addresses, and a socket for the SSH channel. */
#pragma once

#include "agent/link/connection.h"

void hp_arrival_greet(const Hp__Arrival *arrival, struct hp_link *link, struct hp_connection *connection);
