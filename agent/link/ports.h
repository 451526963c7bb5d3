/* The agent's TCP and RDMA CM ports, and the connections on them that have yet to prove a secret. */
#pragma once

#include "protocol/base/text.h"
#include "protocol/frame.h"
#include "protocol/settings.h"

enum { HP_MOST_ADDRESSES = 16 };

/* Listens as the settings ask, and returns each ADDRESS:PORT, beginning with the address that the login came
 * in by. May be empty: the SSH channel then carries the link. */
struct hp_strings hp_ports_open(const struct hp_settings *settings, const char *ssh_connection);

/* The caller frees these answers. The second is for a login: NULL on a host with no device, and otherwise
 * empty, unless the first link may have to be RDMA's. */
Hp__RdmaPorts *hp_ports_open_rdma(void *context, const Hp__Listen *order);
Hp__RdmaPorts *hp_ports_offer_rdma(const struct hp_settings *settings);
