#include "proxy/place/topology.h"

#include <stdlib.h>

#include "protocol/base/text.h"

static const Hp__Topology__Level *level_in(const Hp__Topology *topology, enum hp_level level)
{
    const Hp__Topology__Level *const levels[] = {
        [HP_LEVEL_THREAD] = topology->threads,   [HP_LEVEL_CORE] = topology->cores,
        [HP_LEVEL_L3] = topology->l3_caches,     [HP_LEVEL_NUMA] = topology->numa_nodes,
        [HP_LEVEL_PACKAGE] = topology->packages,
    };

    return levels[level];
}

static bool level_is_sound(const Hp__Topology *topology, enum hp_level kind)
{
    const Hp__Topology__Level *level = level_in(topology, kind);
    bool goes_in_masks = kind == HP_LEVEL_THREAD || kind == HP_LEVEL_NUMA;

    if (!level || level->n_of_thread != topology->n_usable || level->n_os_numbers > HP_MOST_CPUS)
        return false;
    for (size_t i = 0; i < level->n_of_thread; i++)
        if (level->of_thread[i] < -1 || level->of_thread[i] >= (int32_t)level->n_os_numbers ||
            (kind == HP_LEVEL_THREAD && level->of_thread[i] != (int32_t)i))
            return false;
    for (size_t i = 0; i < level->n_os_numbers && goes_in_masks; i++)
        if (level->os_numbers[i] < 0 || level->os_numbers[i] >= HP_MOST_CPUS)
            return false;
    return true;
}

static bool is_sound(const Hp__Topology *topology)
{
    for (enum hp_level level = HP_LEVEL_THREAD; level <= HP_LEVEL_PACKAGE; level++)
        if (!level_is_sound(topology, level))
            return false;
    struct hp_set usable = hp_usable_threads(topology);
    return hp_set_count(&usable) > 0 && topology->n_numa_gib == hp_part_count(topology, HP_LEVEL_NUMA);
}

Hp__Topology *hp_topology_unpack(const uint8_t *summary, size_t length)
{
    Hp__Topology *topology = hp__topology__unpack(NULL, length, summary);

    if (!topology || is_sound(topology))
        return topology;
    hp__topology__free_unpacked(topology, NULL);
    return NULL;
}

const char *hp_level_noun(enum hp_level level)
{
    static const char *const nouns[] = {
        [HP_LEVEL_THREAD] = "thread",  [HP_LEVEL_CORE] = "core",       [HP_LEVEL_L3] = "L3 cache",
        [HP_LEVEL_NUMA] = "NUMA node", [HP_LEVEL_PACKAGE] = "package", [HP_LEVEL_NODE] = "host",
    };

    return nouns[level];
}

size_t hp_part_count(const Hp__Topology *topology, enum hp_level level)
{
    return level == HP_LEVEL_NODE ? 1 : level_in(topology, level)->n_os_numbers;
}

int32_t hp_part_of(const Hp__Topology *topology, enum hp_level level, size_t thread, bool physical)
{
    if (level == HP_LEVEL_NODE)
        return 0;
    int32_t part = level_in(topology, level)->of_thread[thread];
    return physical && part >= 0 ? level_in(topology, level)->os_numbers[part] : part;
}

struct hp_set hp_usable_threads(const Hp__Topology *topology)
{
    struct hp_set threads = { 0 };

    for (size_t thread = 0; thread < topology->n_usable; thread++)
        if (topology->usable[thread])
            hp_set_add(&threads, thread);
    return threads;
}

struct hp_set hp_parts_of(const Hp__Topology *topology, enum hp_level level, const struct hp_set *threads)
{
    struct hp_set parts = { 0 };

    HP_EACH_IN (thread, threads) {
        int32_t part = hp_part_of(topology, level, thread, false);
        if (part >= 0)
            hp_set_add(&parts, (size_t)part);
    }
    return parts;
}

struct hp_set hp_threads_of(const Hp__Topology *topology, enum hp_level level, int32_t part)
{
    struct hp_set threads = { 0 };

    for (size_t thread = 0; thread < topology->n_usable; thread++)
        if (hp_part_of(topology, level, thread, false) == part)
            hp_set_add(&threads, thread);
    return threads;
}

struct hp_set hp_cpus_of(const Hp__Topology *topology, const struct hp_set *threads)
{
    struct hp_set cpus = { 0 };

    HP_EACH_IN (thread, threads)
        hp_set_add(&cpus, (size_t)hp_part_of(topology, HP_LEVEL_THREAD, thread, true));
    return cpus;
}

struct hp_set hp_widen(const Hp__Topology *topology, enum hp_level level, const struct hp_set *threads)
{
    struct hp_set parts = hp_parts_of(topology, level, threads), wide = *threads;

    for (size_t thread = 0; thread < topology->n_usable; thread++)
        if (topology->usable[thread] &&
            hp_set_has(&parts, (size_t)hp_part_of(topology, level, thread, false)))
            hp_set_add(&wide, thread);
    return wide;
}

static bool begins(const Hp__Topology *topology, enum hp_level level, size_t thread)
{
    return thread > 0 &&
           hp_part_of(topology, level, thread, false) != hp_part_of(topology, level, thread - 1, false);
}

char *hp_topology_draw(const Hp__Topology *topology, const struct hp_set *bound)
{
    struct hp_buffer map = { 0 };

    hp_buffer_add_text(&map, "[");
    for (size_t thread = 0; thread < topology->n_usable; thread++) {
        if (begins(topology, HP_LEVEL_PACKAGE, thread))
            hp_buffer_add_text(&map, "][");
        else if (begins(topology, HP_LEVEL_CORE, thread))
            hp_buffer_add_text(&map, "/");
        hp_buffer_add_text(&map, hp_set_has(bound, thread) ? "B" : topology->usable[thread] ? "." : "~");
    }
    hp_buffer_add_text(&map, "]");
    return hp_buffer_text(&map);
}

char *hp_topology_name_threads(const Hp__Topology *topology, const struct hp_set *threads)
{
    struct hp_set cores = hp_parts_of(topology, HP_LEVEL_CORE, threads), cpus = hp_cpus_of(topology, threads);
    char *lists[] = { hp_set_text(&cores), hp_set_text(threads), hp_set_text(&cpus) };
    const char *plural = hp_plural(hp_set_count(threads));
    char *text = hp_format("core%s %s (thread%s %s), OS CPU%s %s", hp_plural(hp_set_count(&cores)), lists[0],
                           plural, lists[1], plural, lists[2]);

    for (size_t i = 0; i < HP_COUNT(lists); i++)
        free(lists[i]);
    return text;
}
