/* Which host gets each rank. */
#include <stdlib.h>

#include "proxy/place/private.h"

static size_t size_of(const struct hp_place_request *request, size_t share)
{
    const struct hp_share *its = &request->shares[share];

    if (request->options->ranks_per_host > 0)
        return request->options->ranks_per_host;
    return its->slots == HP_NO_SLOTS ? request->sites[its->host].slots : its->slots;
}

/* One rank to each share in turn, passing over those that are full, and anew once all are. Returns the share
 * of each rank. */
static uint32_t *deal_in_turn(const struct hp_place_request *request, size_t ranks)
{
    uint32_t *dealt = hp_alloc(ranks * sizeof *dealt), *open = hp_alloc(request->share_count * sizeof *open);

    for (size_t rank = 0, round = 1, count = 0; rank < ranks; round++) {
        size_t kept = 0;
        if (count == 0)
            for (round = 1; count < request->share_count; count++)
                open[count] = (uint32_t)count;
        for (size_t i = 0; i < count && rank < ranks; i++) {
            dealt[rank++] = open[i];
            if (size_of(request, open[i]) > round)
                open[kept++] = open[i];
        }
        count = kept;
    }
    free(open);
    return dealt;
}

/* Fills one share after another. Ranks past the `slots` of them all are spread evenly. */
static uint32_t *deal_in_blocks(const struct hp_place_request *request, size_t ranks, size_t slots)
{
    uint32_t *dealt = deal_in_turn(request, ranks);
    size_t *in_turn = hp_alloc(request->share_count * sizeof *in_turn);

    for (size_t rank = 0; rank < ranks; rank++)
        in_turn[dealt[rank]]++;
    for (size_t share = 0, rank = 0; share < request->share_count; share++)
        for (size_t left = ranks > slots ? in_turn[share] : size_of(request, share); left > 0 && rank < ranks;
             left--)
            dealt[rank++] = (uint32_t)share;
    free(in_turn);
    return dealt;
}

static int fail_too_few_slots(const struct hp_placement *placement, size_t slots, struct hp_error *error)
{
    const struct hp_place_options *options = placement->request->options;
    char *hosts = hp_hosts_fold(placement->hosts.at, placement->hosts.count);

    hp_fail(error, HP__CODE__USAGE,
            "%zu ranks are more than the %zu slot%s of %.200s%s; add hosts, or --oversubscribe",
            options->ranks, slots, hp_plural(slots), hosts,
            options->ranks_per_host > 0 ? " at that --ppn" : "");
    free(hosts);
    return -1;
}

static int deal_by_shares(struct hp_placement *placement, struct hp_error *error)
{
    const struct hp_place_request *request = placement->request;
    const struct hp_place_options *options = request->options;
    size_t slots = 0;

    for (size_t share = 0; share < request->share_count; share++)
        slots += size_of(request, share);
    size_t ranks = options->ranks > 0 ? options->ranks : slots;
    if (ranks > HP_MOST_RANKS)
        return hp_fail(error, HP__CODE__USAGE,
                       "%zu ranks are more than 1,000,000, which is the limit; give -n", ranks);
    if (ranks > slots && !options->oversubscribe)
        return fail_too_few_slots(placement, slots, error);

    uint32_t *dealt = options->map_by == HP_LEVEL_NODE ? deal_in_turn(request, ranks)
                                                       : deal_in_blocks(request, ranks, slots);
    placement->ranks = hp_alloc(ranks * sizeof *placement->ranks);
    for (size_t rank = 0; rank < ranks; rank++)
        placement->ranks[rank].host = request->shares[dealt[rank]].host;
    placement->rank_count = ranks;
    free(dealt);
    return 0;
}

static void deal_by_rankfile(struct hp_placement *placement)
{
    const struct hp_rankfile *file = &placement->request->rankfile;

    placement->ranks = hp_alloc(file->count * sizeof *placement->ranks);
    for (size_t rank = 0; rank < file->count; rank++)
        placement->ranks[rank].host = file->ranks[rank].host;
    placement->rank_count = file->count;
}

const char *hp_host_of(const struct hp_placement *placement, size_t rank)
{
    return placement->hosts.at[placement->ranks[rank].host];
}

int hp_deal_ranks(struct hp_placement *placement, struct hp_error *error)
{
    const struct hp_place_options *options = placement->request->options;
    struct hp_site *sites = placement->request->sites;

    if (placement->request->rankfile_path)
        deal_by_rankfile(placement);
    else if (deal_by_shares(placement, error) < 0)
        return -1;
    for (size_t rank = 0; rank < placement->rank_count; rank++)
        sites[placement->ranks[rank].host].ranks++;
    for (size_t host = 0; host < placement->hosts.count && !options->oversubscribe; host++)
        if (sites[host].ranks > sites[host].slots)
            return hp_fail(
                error, HP__CODE__USAGE,
                "%s gives %s %zu rank%s, and it has %zu slot%s; ask for fewer, or add --oversubscribe",
                options->rankfile ? options->rankfile : "--ppn", placement->hosts.at[host], sites[host].ranks,
                hp_plural(sites[host].ranks), sites[host].slots, hp_plural(sites[host].slots));
    return 0;
}
