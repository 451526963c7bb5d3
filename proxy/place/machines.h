/* The topologies of many hosts, of which equal ones are kept once. Starts zeroed. */
#pragma once

#include "protocol/base/buffer.h"
#include "protocol/base/index.h"
#include "proxy/place/topology.h"

struct hp_machine {
    uint64_t hash;
    struct hp_buffer summary;
    Hp__Topology *topology;
    size_t place; /* In `all`. */
};

struct hp_machines {
    struct hp_machine **all; /* In the order first seen. */
    size_t count;
    struct hp_index by_hash;
};

/* NULL if the summary that this host has sent is not sound. */
const struct hp_machine *hp_machines_add(struct hp_machines *machines, const char *host,
                                         const uint8_t *summary, size_t length, struct hp_error *error);
void hp_machines_free(struct hp_machines *machines);
