/* A byte stream over a queue pair, from RDMA CM's handshake to its end. */
#pragma once

#include <rdma/rdma_cma.h>

#include "agent/link/conduit.h"

struct hp_conduit *hp_stream_connect(const struct sockaddr *from, const struct sockaddr *to,
                                     struct hp_error *error);

/* Takes a connection request's identifier. Returns NULL if it has rejected it, and told the peer why. */
struct hp_conduit *hp_stream_accept(struct rdma_cm_id *id);
