/* What --report-bindings and --dry-run show. Each seat is described once, however many ranks it has. */
#include <stdlib.h>
#include <string.h>

#include "proxy/json.h"
#include "proxy/place/private.h"

static char *seat_as_text(const struct hp_seat *seat)
{
    struct hp_buffer text = { 0 };

    if (seat->binding.n_cpus > 0) {
        char *map = hp_topology_draw(seat->topology, &seat->threads);
        char *threads = hp_topology_name_threads(seat->topology, &seat->threads);
        hp_buffer_add_format(&text, "%s  %s", map, threads);
        free(map);
        free(threads);
    } else {
        hp_buffer_add_text(&text, "not bound");
    }
    if (seat->binding.n_memory_nodes > 0) {
        char *nodes = hp_memory_name_nodes(seat->topology, &seat->memory_nodes);
        hp_buffer_add_format(&text, "; memory %son %s", seat->binding.interleave ? "interleaved " : "",
                             nodes);
        free(nodes);
    }
    return hp_buffer_text(&text);
}

static json_t *cpus_as_json(const struct hp_seat *seat)
{
    struct hp_set cores = hp_parts_of(seat->topology, HP_LEVEL_CORE, &seat->threads);
    struct hp_set cpus = hp_cpus_of(seat->topology, &seat->threads);
    char *map = hp_topology_draw(seat->topology, &seat->threads);
    json_t *object = json_pack("{ss so so so}", "map", map, "cores", hp_set_json(&cores), "threads",
                               hp_set_json(&seat->threads), "os_cpus", hp_set_json(&cpus));

    free(map);
    return object;
}

static json_t *memory_as_json(const struct hp_seat *seat)
{
    struct hp_set numbers = hp_memory_os_numbers(seat->topology, &seat->memory_nodes);

    return json_pack("{ss so so}", "policy", seat->binding.interleave ? "interleave" : "bind", "numa_nodes",
                     hp_set_json(&seat->memory_nodes), "os_nodes", hp_set_json(&numbers));
}

static char *dump(json_t *value, size_t flags)
{
    char *text = hp_allocated(json_dumps(value, flags));

    json_decref(value);
    return text;
}

static char *seat_as_json(const struct hp_seat *seat)
{
    return dump(json_pack("{so? so?}", "binding", seat->binding.n_cpus > 0 ? cpus_as_json(seat) : NULL,
                          "memory", seat->binding.n_memory_nodes > 0 ? memory_as_json(seat) : NULL),
                JSON_EMBED);
}

/* A rank at a time: a million of jansson's objects would take gigabytes. */
static void add_json(const struct hp_placement *placement, char *const *seats, struct hp_buffer *text)
{
    hp_buffer_add_text(text, "{\n  \"ranks\": [");
    for (size_t i = 0; i < placement->rank_count; i++) {
        char *host = dump(hp_json_text(hp_host_of(placement, i)), JSON_ENCODE_ANY);
        hp_buffer_add_format(text, "%s\n    {\"rank\": %zu, \"host\": %s, %s}", i > 0 ? "," : "", i, host,
                             seats[placement->ranks[i].binding]);
        free(host);
    }
    hp_buffer_add_text(text, "\n  ]\n}\n");
}

static void add_lines(const struct hp_placement *placement, char *const *seats, struct hp_buffer *text)
{
    int rank_width = snprintf(NULL, 0, "%zu", placement->rank_count - 1), host_width = 0;

    for (size_t i = 0; i < placement->rank_count; i++)
        host_width = HP_MAX(host_width, (int)strlen(hp_host_of(placement, i)));
    for (size_t i = 0; i < placement->rank_count; i++)
        hp_buffer_add_format(text, "rank %-*zu  %-*s  %s\n", rank_width, i, host_width,
                             hp_host_of(placement, i), seats[placement->ranks[i].binding]);
}

int hp_placement_report(const struct hp_placement *placement, bool json, struct hp_buffer *text,
                        struct hp_error *error)
{
    if (placement->request->options->export != HP_EXPORT_NONE)
        return json ? hp_fail(error, HP__CODE__USAGE, "--json cannot be used with --write; choose one")
                    : hp_export(placement, text, error);
    char **seats = hp_alloc(placement->binding_count * sizeof *seats);
    for (size_t i = 0; i < placement->binding_count; i++)
        seats[i] = (json ? seat_as_json : seat_as_text)(hp_seat_at(placement, i));
    (json ? add_json : add_lines)(placement, seats, text);
    hp_strings_free(&(struct hp_strings){ seats, placement->binding_count });
    return 0;
}
