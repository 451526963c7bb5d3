/* RDMA CM's identifiers, and the events that reach them through the agent's loop. */
#pragma once

#include <rdma/rdma_cma.h>
#include <stdbool.h>

#include "protocol/error.h"

enum { HP_REJECTION_SIZE = 148 }; /* The most that RDMA CM lets a rejection say. */

/* An identifier's context points to this. The event is already acknowledged, so the identifier may be
 * destroyed. Only a rejection has private data, which is then a printable string. */
struct hp_endpoint {
    void (*on_event)(struct hp_endpoint *endpoint, const struct rdma_cm_event *event);
};

struct rdma_cm_id *hp_manager_new_id(struct hp_endpoint *endpoint, struct hp_error *error);

/* For an identifier that is bound to a device. */
bool hp_manager_port_is_active(struct rdma_cm_id *id, struct hp_error *error);
