/* Which CPUs and memory each rank gets on its host. Ranks that ask the same of equal hosts share a seat. */
#include <stdlib.h>

#include "proxy/place/private.h"

static const struct hp_site *site_of(const struct hp_placement *placement, size_t rank)
{
    return &placement->request->sites[placement->ranks[rank].host];
}

static int select_by_rankfile(const struct hp_placement *placement, size_t rank, struct hp_set *threads,
                              struct hp_error *error)
{
    const struct hp_place_request *request = placement->request;
    const struct hp_rankfile_rank *line = &request->rankfile.ranks[rank];
    const Hp__Topology *topology = site_of(placement, rank)->machine->topology;
    bool of_threads = request->options->bind_to == HP_LEVEL_THREAD || request->rankfile.of_threads;
    struct hp_numbering numbering = { of_threads ? HP_LEVEL_THREAD : HP_LEVEL_CORE,
                                      request->options->physical || request->rankfile.of_os_cpus };
    struct hp_error cause = { 0 };

    if (hp_slot_list_select(line->slots, topology, numbering, threads, &cause) == 0)
        return 0;
    struct hp_set usable = hp_usable_threads(topology);
    char *has = hp_topology_name_threads(topology, &usable);
    hp_fail(error, HP__CODE__USAGE, "%s:%u: rank %zu cannot have %s%.60s on %s: %s; the job has %s; %s",
            request->rankfile_path, line->line, rank, request->options->rankfile ? "slot=" : "CPUs ",
            line->slots, hp_host_of(placement, rank), cause.why, has,
            numbering.physical ? "see hproxy topo" : "for OS numbers add --physical");
    free(has);
    return -1;
}

static int select_threads(const struct hp_placement *placement, size_t rank, size_t turn,
                          struct hp_seat *seat, struct hp_error *error)
{
    const struct hp_place_request *request = placement->request;

    if (request->bind_to == HP_LEVEL_NONE) {
        seat->threads = hp_usable_threads(seat->topology);
        return 0;
    }
    if (!request->rankfile_path)
        seat->threads = hp_map_threads(&request->maps[site_of(placement, rank)->machine->place],
                                       seat->topology, request->map_rule, turn);
    else if (select_by_rankfile(placement, rank, &seat->threads, error) < 0)
        return -1;
    seat->threads = hp_widen(seat->topology, request->bind_to, &seat->threads);
    struct hp_set cpus = hp_cpus_of(seat->topology, &seat->threads);
    seat->binding.cpus = hp_set_array(&cpus, &seat->binding.n_cpus);
    return 0;
}

static int select_memory(const struct hp_placement *placement, size_t rank, struct hp_seat *seat,
                         struct hp_error *error)
{
    const struct hp_memory_rule *rule = &placement->request->memory_rule;
    struct hp_error cause = { 0 };

    if (hp_memory_rule_select(rule, seat->topology, &seat->threads, &seat->memory_nodes, &cause) < 0)
        return hp_fail(error, HP__CODE__USAGE, "cannot bind memory on %s: %s", hp_host_of(placement, rank),
                       cause.why);
    struct hp_set numbers = hp_memory_os_numbers(seat->topology, &seat->memory_nodes);
    seat->binding.memory_nodes = hp_set_array(&numbers, &seat->binding.n_memory_nodes);
    seat->binding.interleave = rule->interleave;
    return 0;
}

static struct hp_seat *add_seat(struct hp_placement *placement, const char *key)
{
    struct hp_seat *seat = hp_alloc(sizeof *seat);

    seat->key = hp_strdup(key);
    seat->place = (uint32_t)placement->binding_count;
    hp__binding__init(&seat->binding);
    hp_dictionary_add(&placement->request->seats, &seat->key);
    placement->bindings[placement->binding_count++] = &seat->binding;
    return seat;
}

static int fill_seat(struct hp_placement *placement, size_t rank, size_t turn, struct hp_seat *seat,
                     struct hp_error *error)
{
    seat->topology = site_of(placement, rank)->machine->topology;
    seat->binding.imaginary = seat->topology->imaginary;
    if (seat->binding.imaginary && !placement->warning)
        placement->warning =
            hp_format("the topology of %s comes from an HWLOC_ variable, so its ranks are not really "
                      "bound; if it is true, set HWLOC_THISSYSTEM=1",
                      hp_host_of(placement, rank));
    if (select_threads(placement, rank, turn, seat, error) < 0)
        return -1;
    return select_memory(placement, rank, seat, error);
}

/* `earlier` ranks are on its host already. */
static int seat_rank(struct hp_placement *placement, size_t rank, size_t earlier, struct hp_error *error)
{
    const struct hp_place_request *request = placement->request;
    size_t machine = site_of(placement, rank)->machine->place;
    bool by_map = !request->rankfile_path && request->bind_to != HP_LEVEL_NONE;
    size_t turn = by_map ? earlier % request->maps[machine].room : 0;
    char *key = hp_format("%zu %zu %s", machine, turn,
                          request->rankfile_path ? request->rankfile.ranks[rank].slots : "");
    struct hp_seat *seat = hp_dictionary_find(&request->seats, key);
    int result = seat ? 0 : fill_seat(placement, rank, turn, seat = add_seat(placement, key), error);

    placement->ranks[rank].binding = seat->place;
    free(key);
    return result;
}

int hp_seat_ranks(struct hp_placement *placement, struct hp_error *error)
{
    const struct hp_place_request *request = placement->request;
    int result = 0;

    placement->bindings = hp_alloc(placement->rank_count * sizeof(Hp__Binding *));
    if (request->bind_to == HP_LEVEL_NONE && request->memory_rule.nodes == HP_MEMORY_ANYWHERE) {
        add_seat(placement, "");
        return 0;
    }
    size_t *seated = hp_alloc(placement->hosts.count * sizeof *seated);
    for (size_t rank = 0; rank < placement->rank_count && result == 0; rank++)
        result = seat_rank(placement, rank, seated[placement->ranks[rank].host]++, error);
    free(seated);
    return result;
}

const struct hp_seat *hp_seat_at(const struct hp_placement *placement, size_t binding)
{
    return HP_OWNER(placement->bindings[binding], struct hp_seat, binding);
}

void hp_seats_free(struct hp_placement *placement)
{
    for (size_t i = 0; i < placement->binding_count; i++) {
        struct hp_seat *seat = HP_OWNER(placement->bindings[i], struct hp_seat, binding);
        hp_dictionary_remove(&placement->request->seats, &seat->key);
        free(seat->binding.cpus);
        free(seat->binding.memory_nodes);
        free(seat->key);
        free(seat);
    }
    free(placement->bindings);
}
