/* The agent's RDMA CM ports. Each lasts until its device goes. */
#pragma once

#include "agent/rdma/module.h"

uint16_t hp_listener_open(const struct hp_interface *interface, struct hp_port_range range,
                          hp_rdma_accepted *accepted, struct hp_error *error);
