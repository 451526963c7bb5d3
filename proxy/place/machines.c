#include "proxy/place/machines.h"

#include <stdlib.h>
#include <string.h>

#include "protocol/base/text.h"

const struct hp_machine *hp_machines_add(struct hp_machines *machines, const char *host,
                                         const uint8_t *summary, size_t length, struct hp_error *error)
{
    uint64_t hash = hp_hash(0, summary, length);
    struct hp_machine *machine;

    for (; (machine = hp_index_find(&machines->by_hash, hash)); hash++)
        if (machine->summary.length == length && memcmp(machine->summary.bytes, summary, length) == 0)
            return machine;
    Hp__Topology *topology = hp_topology_unpack(summary, length);
    if (!topology) {
        hp_fail(
            error, HP__CODE__PROGRAM,
            "hwloc finds no CPU on %s that the job may use, or more than 8192; check the HWLOC_ variables",
            host);
        return NULL;
    }
    machine = hp_alloc(sizeof *machine);
    *machine = (struct hp_machine){ .hash = hash, .topology = topology, .place = machines->count };
    hp_buffer_add(&machine->summary, summary, length);
    hp_index_add(&machines->by_hash, &machine->hash);
    machines->all = hp_grow(machines->all, machines->count, sizeof(struct hp_machine *));
    return machines->all[machines->count++] = machine;
}

void hp_machines_free(struct hp_machines *machines)
{
    for (size_t i = 0; i < machines->count; i++) {
        struct hp_machine *machine = machines->all[i];
        hp_index_remove(&machines->by_hash, &machine->hash);
        hp__topology__free_unpacked(machine->topology, NULL);
        hp_buffer_free(&machine->summary);
        free(machine);
    }
    free(machines->all);
}
