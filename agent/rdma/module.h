/* What rdma.so gives the agent: conduits over RDMA CM. Only this folder uses librdmacm and libibverbs. */
#pragma once

#include "agent/link/conduit.h"
#include "agent/link/interfaces.h"

typedef void hp_rdma_accepted(struct hp_conduit *conduit);

/* A failure's code is LOCAL if its cause lies on this host. */
struct hp_rdma_module {
    const char *version;

    /* Returns at once: the conduit has no room until it is connected. `from` may be NULL. */
    struct hp_conduit *(*connect)(const struct sockaddr *from, const struct sockaddr *to,
                                  struct hp_error *error);

    /* Listens, unless it does so already, and returns the port; or 0, with no error if the address simply is
     * not an RDMA device's. */
    uint16_t (*listen)(const struct hp_interface *interface, struct hp_port_range range,
                       hp_rdma_accepted *accepted, struct hp_error *error);
};

extern const struct hp_rdma_module hp_rdma_module;
