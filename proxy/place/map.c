#include "proxy/place/map.h"

#include <stdlib.h>

/* What one part has not yet given away. */
struct supply {
    size_t left, next_thread;
};

/* Each usable CPU's first usable thread. */
static struct hp_set leaders_of(const Hp__Topology *topology, enum hp_level unit)
{
    struct hp_set usable = hp_usable_threads(topology), leaders = { 0 };
    int32_t last = -1;

    HP_EACH_IN (thread, &usable) {
        int32_t cpu = hp_part_of(topology, unit, thread, false);
        if (cpu != last || cpu < 0)
            hp_set_add(&leaders, thread);
        last = cpu;
    }
    return leaders;
}

/* Threads that are in no part, such as those with no memory near them, share the last supply. */
static size_t supply_of(const Hp__Topology *topology, enum hp_level level, size_t thread)
{
    int32_t part = hp_part_of(topology, level, thread, false);

    return part < 0 ? hp_part_count(topology, level) : (size_t)part;
}

struct hp_map hp_map_make(const Hp__Topology *topology, struct hp_map_rule rule)
{
    struct hp_set leaders = leaders_of(topology, rule.unit);
    size_t count = hp_part_count(topology, rule.across) + 1, taken = 0;
    struct supply *supplies = hp_alloc(count * sizeof *supplies);
    struct hp_map map = { .threads = hp_alloc(topology->n_usable * sizeof *map.threads) };

    HP_EACH_IN (thread, &leaders) {
        struct supply *supply = &supplies[supply_of(topology, rule.across, thread)];
        if (supply->left++ == 0)
            supply->next_thread = thread;
    }
    for (size_t i = 0; i < count; i++)
        map.room += supplies[i].left / rule.cpus_per_rank;
    for (size_t i = 0; taken < map.room * rule.cpus_per_rank; i = (i + 1) % count) {
        struct supply *supply = &supplies[i];
        for (size_t wanted = supply->left < rule.cpus_per_rank ? 0 : rule.cpus_per_rank; wanted > 0;) {
            size_t thread = supply->next_thread;
            supply->next_thread = hp_set_next(&leaders, thread + 1);
            if (supply_of(topology, rule.across, thread) == i) {
                map.threads[taken++] = (uint32_t)thread;
                supply->left--;
                wanted--;
            }
        }
    }
    free(supplies);
    return map;
}

struct hp_set hp_map_threads(const struct hp_map *map, const Hp__Topology *topology, struct hp_map_rule rule,
                             size_t turn)
{
    struct hp_set leaders = { 0 };

    for (size_t i = 0; i < rule.cpus_per_rank; i++)
        hp_set_add(&leaders, map->threads[turn * rule.cpus_per_rank + i]);
    return hp_widen(topology, rule.unit, &leaders);
}
