/* This host's RDMA ports and their counters, as sysfs shows them. It needs no RDMA library. */
#pragma once

#include <stdbool.h>

#include "protocol/hproxy.pb-c.h"

#define HP_SYSFS "/sys"

/* Each counter costs an adapter a command to its firmware, so ask only for those that are wanted. */
enum { HP_FABRIC_TRAFFIC = 1, HP_FABRIC_ERRORS = 2 };

enum { HP_TRAFFIC_KINDS = 4 };
extern const char *const hp_traffic_names[HP_TRAFFIC_KINDS]; /* Bytes, then packets; sent, then received. */

/* The ports, in the order of their names; none where there is no RDMA. Free it with hp_message_free.
 * Error counters have the kernel's names.
 * A local agent that is named by an address has only the port with that address. */
Hp__Fabric *hp_fabric_read(const char *sysfs, unsigned counters);

/* Fills in each port's period and its counters' rises. */
void hp_fabric_compare(Hp__Fabric *fabric, const Hp__Fabric *earlier);

bool hp_fabric_is_active(const Hp__Fabric *fabric); /* Whether any port is. */
bool hp_port_is_active(const Hp__Fabric__Port *port);
char *hp_port_name(const Hp__Fabric__Port *port); /* "mlx5_0/1". The caller frees. */
const Hp__Fabric__Counter *hp_port_traffic(const Hp__Fabric__Port *port, const char *name); /* Or NULL. */
