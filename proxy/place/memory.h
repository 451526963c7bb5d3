/* --membind: none, or [interleave:](local | all | NODES). `interleave` alone is over all. */
#pragma once

#include "proxy/place/topology.h"

struct hp_memory_rule {
    enum { HP_MEMORY_ANYWHERE, HP_MEMORY_LOCAL, HP_MEMORY_ALL, HP_MEMORY_LISTED } nodes;
    struct hp_set listed;
    bool interleave, physical;
};

int hp_memory_rule_read(struct hp_memory_rule *rule, const char *text, bool physical, struct hp_error *error);
/* Adds the logical numbers of the nodes for a rank that runs on these threads. */
int hp_memory_rule_select(const struct hp_memory_rule *rule, const Hp__Topology *topology,
                          const struct hp_set *threads, struct hp_set *nodes, struct hp_error *error);

struct hp_set hp_memory_os_numbers(const Hp__Topology *topology, const struct hp_set *nodes);
char *hp_memory_name_nodes(const Hp__Topology *topology, const struct hp_set *nodes); /* The caller frees. */
