#include "proxy/place/chart.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "protocol/base/text.h"
#include "proxy/json.h"

static void print_counts(const Hp__Topology *topology, const char *hosts)
{
    printf("%s:", hosts);
    for (enum hp_level level = HP_LEVEL_PACKAGE; level >= HP_LEVEL_THREAD; level--) {
        size_t count = hp_part_count(topology, level);
        if (count > 0)
            printf(" %zu %s%s%s", count, hp_level_noun(level), hp_plural(count),
                   level > HP_LEVEL_THREAD ? "," : "");
    }
    if (*topology->model)
        printf(" (%s)", hp_make_printable(topology->model));
    puts(topology->imaginary ? ", as an HWLOC_ variable describes it" : "");
}

static void print_usable(const Hp__Topology *topology)
{
    struct hp_set usable = hp_usable_threads(topology);
    char *threads = hp_topology_name_threads(topology, &usable);

    printf("  the job may use %s of %s\n", threads, hp_make_printable(topology->host_cpus));
    free(threads);
}

static void print_memory(const Hp__Topology *topology)
{
    for (size_t node = 0; node < topology->n_numa_gib; node++)
        printf("  NUMA node %zu (OS %d) has %u GiB\n", node, topology->numa_nodes->os_numbers[node],
               topology->numa_gib[node]);
}

static char *number_or_dash(int32_t number)
{
    return number < 0 ? hp_strdup("-") : hp_format("%d", number);
}

static void print_row(char *const *cells, const char *note)
{
    printf("  %-5s %-13s %-9s %-5s %-4s | %-12s %-13s %s%s\n", cells[0], cells[1], cells[2], cells[3],
           cells[4], cells[5], cells[6], cells[7], note);
}

static void print_core(const Hp__Topology *topology, int32_t core)
{
    struct hp_set threads = hp_threads_of(topology, HP_LEVEL_CORE, core),
                  cpus = hp_cpus_of(topology, &threads);
    size_t first = hp_set_next(&threads, 0), usable = 0;
    int32_t package = hp_part_of(topology, HP_LEVEL_PACKAGE, first, false);
    struct hp_set neighbours = hp_threads_of(topology, HP_LEVEL_PACKAGE, package);
    char *cells[] = {
        number_or_dash(core),
        hp_format("%d:%d", package,
                  core - hp_part_of(topology, HP_LEVEL_CORE, hp_set_next(&neighbours, 0), false)),
        hp_set_text(&threads),
        number_or_dash(hp_part_of(topology, HP_LEVEL_NUMA, first, false)),
        number_or_dash(hp_part_of(topology, HP_LEVEL_L3, first, false)),
        hp_set_text(&cpus),
        hp_format("%d:%d", hp_part_of(topology, HP_LEVEL_PACKAGE, first, true),
                  hp_part_of(topology, HP_LEVEL_CORE, first, true)),
        number_or_dash(hp_part_of(topology, HP_LEVEL_NUMA, first, true)),
    };

    HP_EACH_IN (thread, &threads)
        usable += topology->usable[thread] != 0;
    print_row(cells, usable == 0                       ? "     not the job's"
                     : usable < hp_set_count(&threads) ? "     partly the job's"
                                                       : "");
    for (size_t i = 0; i < HP_COUNT(cells); i++)
        free(cells[i]);
}

void hp_chart_print(const Hp__Topology *topology, const char *hosts)
{
    struct hp_set threads = hp_threads_of(topology, HP_LEVEL_NODE, 0),
                  cores = hp_parts_of(topology, HP_LEVEL_CORE, &threads);

    print_counts(topology, hosts);
    print_usable(topology);
    print_memory(topology);
    printf("  %-40s | %s\n", "logical numbers", "OS numbers (--physical)");
    print_row((char *[]){ "core", "package:core", "threads", "NUMA", "L3", "CPUs", "package:core", "NUMA" },
              "");
    HP_EACH_IN (core, &cores)
        print_core(topology, (int32_t)core);
}

static json_t *part_as_json(const Hp__Topology *topology, enum hp_level level, size_t thread, bool physical)
{
    int32_t part = hp_part_of(topology, level, thread, physical);

    return hp_json_integer_if(part >= 0, part);
}

static json_t *thread_as_json(const Hp__Topology *topology, size_t thread)
{
    static const struct {
        const char *key;
        enum hp_level level;
        bool physical;
    } fields[] = {
        { "thread", HP_LEVEL_THREAD, false },   { "core", HP_LEVEL_CORE, false },
        { "l3", HP_LEVEL_L3, false },           { "numa_node", HP_LEVEL_NUMA, false },
        { "package", HP_LEVEL_PACKAGE, false }, { "os_cpu", HP_LEVEL_THREAD, true },
        { "os_core", HP_LEVEL_CORE, true },     { "os_package", HP_LEVEL_PACKAGE, true },
    };
    json_t *object = json_object();

    for (size_t i = 0; i < HP_COUNT(fields); i++)
        json_object_set_new(object, fields[i].key,
                            part_as_json(topology, fields[i].level, thread, fields[i].physical));
    json_object_set_new(object, "usable", json_boolean(topology->usable[thread]));
    return object;
}

json_t *hp_chart_json(const Hp__Topology *topology)
{
    json_t *threads = json_array(), *nodes = json_array();

    for (size_t thread = 0; thread < topology->n_usable; thread++)
        json_array_append_new(threads, thread_as_json(topology, thread));
    for (size_t node = 0; node < topology->n_numa_gib; node++)
        json_array_append_new(nodes, json_pack("{si si si}", "numa_node", (int)node, "os_node",
                                               topology->numa_nodes->os_numbers[node], "gib",
                                               (int)topology->numa_gib[node]));
    return json_pack("{so sb so si si si so so}", "model", hp_json_text(topology->model), "imaginary",
                     topology->imaginary, "host_cpus", hp_json_text(topology->host_cpus), "packages",
                     (int)hp_part_count(topology, HP_LEVEL_PACKAGE), "l3_caches",
                     (int)hp_part_count(topology, HP_LEVEL_L3), "cores",
                     (int)hp_part_count(topology, HP_LEVEL_CORE), "numa_nodes", nodes, "threads", threads);
}
