#include <stdlib.h>

#include "proxy/place/private.h"

/* Whether it matters how many slots a bare name has beyond its first. */
static bool counts_cores(const struct hp_placement *placement)
{
    const struct hp_place_options *options = placement->request->options;
    bool has_bare_name = false;
    bool hosts_are_settled = placement->request->rankfile_path || options->ranks_per_host > 0 ||
                             (options->ranks > 0 && placement->hosts.count == 1);

    for (size_t host = 0; host < placement->hosts.count; host++)
        has_bare_name |= placement->request->sites[host].slots == HP_NO_SLOTS;
    return has_bare_name && options->ranks != 1 && options->ranks_per_host != 1 &&
           !(options->oversubscribe && hosts_are_settled);
}

int hp_placement_open(struct hp_placement *placement, const struct hp_place_options *options,
                      struct hp_error *error)
{
    placement->request = hp_alloc(sizeof *placement->request);
    placement->request->options = options;
    if (hp_shares_read(placement, error) < 0 || hp_rules_settle(placement->request, error) < 0)
        return -1;
    placement->needs_topologies = hp_rules_concern_hardware(placement->request) || counts_cores(placement);
    return 0;
}

int hp_placement_learn(struct hp_placement *placement, size_t host, const uint8_t *summary, size_t length,
                       struct hp_error *error)
{
    struct hp_place_request *request = placement->request;

    request->sites[host].machine =
        hp_machines_add(&request->machines, placement->hosts.at[host], summary, length, error);
    return request->sites[host].machine ? 0 : -1;
}

/* `what` and `advice` stand round what the host has. */
static int fail_for_lack(const struct hp_placement *placement, size_t host, char *what, const char *advice,
                         struct hp_error *error)
{
    const Hp__Topology *topology = placement->request->sites[host].machine->topology;
    struct hp_set usable = hp_usable_threads(topology);
    char *has = hp_topology_name_threads(topology, &usable);

    hp_fail(error, HP__CODE__USAGE, "%s %s; the job has %s; %s", placement->hosts.at[host], what, has,
            advice);
    free(has);
    free(what);
    return -1;
}

static int check_hardware(const struct hp_placement *placement, size_t host, struct hp_error *error)
{
    const struct hp_place_request *request = placement->request;
    const struct hp_machine *machine = request->sites[host].machine;
    struct hp_map_rule rule = request->map_rule;

    if ((rule.across == HP_LEVEL_L3 || request->bind_to == HP_LEVEL_L3) &&
        hp_part_count(machine->topology, HP_LEVEL_L3) == 0)
        return fail_for_lack(placement, host, hp_strdup("has no L3 cache"), "use numa or package", error);
    if (request->maps[machine->place].room > 0)
        return 0;
    char *what = rule.across == HP_LEVEL_NODE
                     ? hp_format("cannot give a rank %zu %ss", rule.cpus_per_rank, hp_level_noun(rule.unit))
                     : hp_format("cannot give a rank %zu %ss within one %s", rule.cpus_per_rank,
                                 hp_level_noun(rule.unit), hp_level_noun(rule.across));
    return fail_for_lack(placement, host, what,
                         rule.unit == HP_LEVEL_CORE
                             ? "ask for fewer, or count threads with --bind-to hwthread"
                             : "ask for fewer",
                         error);
}

static int count_slots(struct hp_placement *placement, struct hp_error *error)
{
    struct hp_place_request *request = placement->request;

    request->maps = hp_alloc(request->machines.count * sizeof *request->maps);
    for (size_t i = 0; i < request->machines.count; i++)
        request->maps[i] = hp_map_make(request->machines.all[i]->topology, request->map_rule);
    for (size_t host = 0; host < placement->hosts.count && placement->needs_topologies; host++)
        if (check_hardware(placement, host, error) < 0)
            return -1;
    hp_aliases_share_room(placement);
    return 0;
}

/* Ranks that are bound to more than a core share it by design, and those of a rankfile at the user's wish. */
static int check_crowding(const struct hp_placement *placement, struct hp_error *error)
{
    const struct hp_place_request *request = placement->request;
    struct hp_map_rule rule = request->map_rule;
    bool promises_cpus = request->bind_to <= HP_LEVEL_CORE || request->options->cpus_per_rank > 0;

    if (!promises_cpus || request->rankfile_path || request->options->oversubscribe)
        return 0;
    for (size_t host = 0; host < placement->hosts.count; host++) {
        const struct hp_site *site = &request->sites[host];
        size_t room = request->maps[site->machine->place].room;
        if (site->ranks > room)
            return fail_for_lack(placement, host,
                                 hp_format("gets %zu ranks of %zu %s%s each, and has room for %zu",
                                           site->ranks, rule.cpus_per_rank, hp_level_noun(rule.unit),
                                           hp_plural(rule.cpus_per_rank), room),
                                 "lower --ppn, or let them share with --oversubscribe", error);
    }
    return 0;
}

int hp_placement_decide(struct hp_placement *placement, struct hp_error *error)
{
    if (count_slots(placement, error) < 0 || hp_deal_ranks(placement, error) < 0)
        return -1;
    hp_placement_unite(placement);
    return check_crowding(placement, error) < 0 ? -1 : hp_seat_ranks(placement, error);
}

void hp_placement_close(struct hp_placement *placement)
{
    struct hp_place_request *request = placement->request;

    if (!request)
        return;
    hp_seats_free(placement);
    for (size_t i = 0; request->maps && i < request->machines.count; i++)
        free(request->maps[i].threads);
    free(request->maps);
    hp_machines_free(&request->machines);
    hp_rankfile_free(&request->rankfile);
    free(request->shares);
    free(request->sites);
    free(request);
    hp_strings_free(&placement->hosts);
    free(placement->ranks);
    free(placement->warning);
    *placement = (struct hp_placement){ 0 };
}
