/* The RDMA module, which is loaded only when a link is to use it. */
#pragma once

#include "agent/rdma/module.h"

bool hp_rdma_is_present(void); /* Whether this host has a device, or has had one. Loads nothing. */

const struct hp_rdma_module *hp_rdma_load(struct hp_error *error); /* NULL while there is no device. */
