/* Names that have turned out to lead to one host, such as localhost and this host's own. */
#include <stdlib.h>

#include "proxy/place/private.h"

void hp_placement_identify(struct hp_placement *placement, size_t host, uint64_t identity)
{
    placement->request->sites[host].identity = identity;
}

/* For each name, the place of the first that leads to the same host. The caller frees. */
static uint32_t *first_names(const struct hp_placement *placement)
{
    struct hp_site *sites = placement->request->sites;
    uint32_t *first = hp_alloc(placement->hosts.count * sizeof *first);
    struct hp_index seen = { 0 };

    for (uint32_t host = 0; host < placement->hosts.count; host++) {
        uint64_t *earlier = hp_index_find(&seen, sites[host].identity);
        first[host] = earlier ? (uint32_t)(HP_OWNER(earlier, struct hp_site, identity) - sites) : host;
        if (!earlier && sites[host].identity != 0)
            hp_index_add(&seen, &sites[host].identity);
    }
    for (size_t host = 0; host < placement->hosts.count; host++)
        if (first[host] == host && sites[host].identity != 0)
            hp_index_remove(&seen, &sites[host].identity);
    return first;
}

void hp_aliases_share_room(struct hp_placement *placement)
{
    const struct hp_place_request *request = placement->request;
    uint32_t *first = first_names(placement);
    struct {
        size_t names, served;
    } *bare = hp_alloc(placement->hosts.count * sizeof *bare);

    for (size_t host = 0; host < placement->hosts.count; host++)
        bare[first[host]].names += request->sites[host].slots == HP_NO_SLOTS;
    for (size_t host = 0; host < placement->hosts.count; host++) {
        struct hp_site *site = &request->sites[host];
        if (site->slots != HP_NO_SLOTS)
            continue;
        size_t room = placement->needs_topologies ? request->maps[site->machine->place].room : 1;
        size_t names = HP_MAX(bare[first[host]].names, 1), turn = bare[first[host]].served++;
        site->slots = HP_MAX(room / names + (turn < room % names), 1);
    }
    free(bare);
    free(first);
}

void hp_placement_unite(struct hp_placement *placement)
{
    struct hp_site *sites = placement->request->sites;
    uint32_t *first = first_names(placement);

    for (size_t rank = 0; rank < placement->rank_count; rank++) {
        uint32_t *host = &placement->ranks[rank].host;
        sites[*host].ranks--;
        *host = first[*host];
        sites[*host].ranks++;
    }
    free(first);
}
