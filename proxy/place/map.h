/* Shares out one host's CPUs among its ranks. A CPU is a core or a thread, as `unit` says. */
#pragma once

#include "proxy/place/topology.h"

struct hp_map_rule {
    enum hp_level unit;
    enum hp_level across; /* Ranks take turns among these parts, and each stays within one. */
    size_t cpus_per_rank;
};

struct hp_map {
    size_t room;       /* How many ranks can have CPUs of their own. */
    uint32_t *threads; /* One of each CPU, in the order in which they are taken. The caller frees. */
};

struct hp_map hp_map_make(const Hp__Topology *topology, struct hp_map_rule rule);
/* The threads of the rank with this turn, which is less than `room`. */
struct hp_set hp_map_threads(const struct hp_map *map, const Hp__Topology *topology, struct hp_map_rule rule,
                             size_t turn);
