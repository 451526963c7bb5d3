#include "proxy/place/memory.h"

#include <stdlib.h>
#include <string.h>

#include "protocol/base/text.h"

static bool read_list(const char *text, struct hp_set *numbers)
{
    struct hp_range range;

    do {
        if (!hp_range_read(&text, &range) || range.last >= HP_MOST_CPUS)
            return false;
        for (size_t number = range.first; number <= range.last; number++)
            hp_set_add(numbers, number);
    } while (*text++ == ',');
    return text[-1] == '\0';
}

int hp_memory_rule_read(struct hp_memory_rule *rule, const char *text, bool physical, struct hp_error *error)
{
    *rule = (struct hp_memory_rule){ .physical = physical };
    if (!text || strcmp(text, "none") == 0)
        return 0;
    const char *over = strcmp(text, "interleave") == 0 ? "all" : hp_after(text, "interleave:");
    const char *nodes = over ? over : text;

    rule->interleave = over != NULL;
    if (strcmp(nodes, "local") == 0)
        rule->nodes = HP_MEMORY_LOCAL;
    else if (strcmp(nodes, "all") == 0)
        rule->nodes = HP_MEMORY_ALL;
    else if (read_list(nodes, &rule->listed))
        rule->nodes = HP_MEMORY_LISTED;
    else
        return hp_fail(
            error, HP__CODE__USAGE,
            "--membind takes local, interleave, NUMA nodes as in 0-1 or interleave:0-1, or none; not "
            "\"%.60s\"",
            text);
    return 0;
}

struct hp_set hp_memory_os_numbers(const Hp__Topology *topology, const struct hp_set *nodes)
{
    struct hp_set numbers = { 0 };

    HP_EACH_IN (node, nodes)
        hp_set_add(&numbers, (size_t)topology->numa_nodes->os_numbers[node]);
    return numbers;
}

char *hp_memory_name_nodes(const Hp__Topology *topology, const struct hp_set *nodes)
{
    struct hp_set numbers = hp_memory_os_numbers(topology, nodes);
    char *logical = hp_set_text(nodes), *physical = hp_set_text(&numbers);
    char *text = hp_format("NUMA node%s %s (OS %s)", hp_plural(hp_set_count(nodes)), logical, physical);

    free(logical);
    free(physical);
    return text;
}

static int check_listed(const struct hp_memory_rule *rule, const Hp__Topology *topology,
                        const struct hp_set *all, struct hp_error *error)
{
    struct hp_set present = rule->physical ? hp_memory_os_numbers(topology, all) : *all;

    HP_EACH_IN (number, &rule->listed) {
        if (hp_set_has(&present, number))
            continue;
        char *nodes = hp_memory_name_nodes(topology, all);
        hp_fail(error, HP__CODE__USAGE, "--membind asks for %sNUMA node %zu, and the job has %s",
                rule->physical ? "OS " : "", number, nodes);
        free(nodes);
        return -1;
    }
    return 0;
}

int hp_memory_rule_select(const struct hp_memory_rule *rule, const Hp__Topology *topology,
                          const struct hp_set *threads, struct hp_set *nodes, struct hp_error *error)
{
    struct hp_set all = { 0 };

    for (size_t node = 0; node < hp_part_count(topology, HP_LEVEL_NUMA); node++) {
        hp_set_add(&all, node);
        if (rule->nodes == HP_MEMORY_ALL ||
            hp_set_has(&rule->listed, rule->physical ? (size_t)topology->numa_nodes->os_numbers[node] : node))
            hp_set_add(nodes, node);
    }
    if (rule->nodes == HP_MEMORY_LOCAL)
        *nodes = hp_parts_of(topology, HP_LEVEL_NUMA, threads);
    return check_listed(rule, topology, &all, error);
}
