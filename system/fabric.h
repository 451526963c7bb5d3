/* This host's RDMA ports and their counters, as sysfs shows them. It needs no RDMA library. */
#pragma once

#include <stdbool.h>

#include "protocol/hproxy.pb-c.h"

#define HP_SYSFS "/sys"

/* Each counter costs an adapter a command to its firmware, so ask only for those that are wanted. */
enum { HP_FABRIC_TRAFFIC = 1, HP_FABRIC_ERRORS = 2 };

/* The ports, in the order of their names; none where there is no RDMA. Free it with hp_message_free.
 * Traffic is sent_bytes, received_bytes, sent_packets and received_packets. Errors have the kernel's names.
 * A local agent that is named by an address has only the port with that address. */
Hp__Fabric *hp_fabric_read(const char *sysfs, unsigned counters);

/* Fills in each port's period and its counters' rises. */
void hp_fabric_compare(Hp__Fabric *fabric, const Hp__Fabric *earlier);

bool hp_port_is_active(const Hp__Fabric__Port *port);
char *hp_port_name(const Hp__Fabric__Port *port); /* "mlx5_0/1". The caller frees. */
const Hp__Fabric__Counter *hp_port_traffic(const Hp__Fabric__Port *port, const char *name); /* Or NULL. */
