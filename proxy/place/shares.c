/* The hosts that may get ranks, and their slots. */
#include <stdlib.h>
#include <string.h>

#include "proxy/place/private.h"
#include "system/os.h"

static int read_hosts(const struct hp_place_options *options, struct hp_hosts *hosts,
                      struct hp_rankfile *bound, struct hp_error *error)
{
    if (options->hosts)
        return hp_hosts_read_as_written(hosts, options->hosts, bound, error);
    if (hp_hosts_have_job())
        return hp_hosts_read_job(hosts, error);
    if (!options->rankfile)
        hp_hosts_take(hosts, hp_strdup(hp_host_name()), HP_NO_SLOTS);
    return 0;
}

int hp_placement_read_hosts(const struct hp_place_options *options, struct hp_hosts *hosts,
                            struct hp_error *error)
{
    return read_hosts(options, hosts, NULL, error);
}

static bool has_repeats(const struct hp_hosts *written)
{
    struct hp_hosts merged = { 0 };

    hp_hosts_copy(&merged, written);
    hp_hosts_merge(&merged);
    bool repeats = merged.names.count < written->names.count;
    hp_hosts_free(&merged);
    return repeats;
}

/* A list such as a,b,a is a host for each rank. */
static void count_mentions(struct hp_hosts *written)
{
    if (!has_repeats(written))
        return;
    for (size_t i = 0; i < written->names.count; i++)
        if (written->slots[i] == HP_NO_SLOTS)
            written->slots[i] = 1;
}

/* Hosts that can get no rank are left out, so that they need not answer. */
static struct hp_hosts useful_among(const struct hp_hosts *written, const struct hp_place_options *options)
{
    bool in_turn = options->map_by == HP_LEVEL_NODE;
    size_t each = options->ranks_per_host > 0 && !in_turn ? options->ranks_per_host : 1;
    struct hp_hosts useful = { 0 };

    for (size_t i = 0; i < written->names.count; i++)
        if (written->slots[i] > 0)
            hp_hosts_take(&useful, hp_strdup(written->names.at[i]), written->slots[i]);
    if (options->ranks_per_host > 0 || in_turn)
        hp_hosts_merge(&useful);
    if (options->ranks > 0)
        hp_hosts_shorten(&useful, (options->ranks + each - 1) / each);
    return useful;
}

/* Takes hosts that are merged. */
static void make_sites(struct hp_placement *placement, const struct hp_hosts *hosts)
{
    struct hp_site *sites = placement->request->sites = hp_alloc(hosts->names.count * sizeof *sites);

    hp_strings_add_all(&placement->hosts, hosts->names.at, hosts->names.count);
    for (size_t i = 0; i < hosts->names.count; i++)
        sites[i].slots = hosts->slots[i];
}

static int share_out(struct hp_placement *placement, const struct hp_hosts *written, struct hp_error *error)
{
    struct hp_place_request *request = placement->request;
    struct hp_hosts hosts = useful_among(written, request->options);

    request->share_count = hosts.names.count;
    request->shares = hp_alloc(request->share_count * sizeof *request->shares);
    for (size_t i = 0; i < request->share_count; i++)
        request->shares[i].slots = hosts.slots[i];
    uint32_t *places = hp_hosts_merge_and_track(&hosts);
    for (size_t i = 0; i < request->share_count; i++)
        request->shares[i].host = places[i];
    free(places);
    make_sites(placement, &hosts);
    hp_hosts_free(&hosts);
    return request->share_count > 0 ? 0
                                    : hp_fail(error, HP__CODE__USAGE, "no host has a slot; write HOST:SLOTS");
}

/* `is_free` says that nothing but the file limits a host's ranks. */
static int follow_rankfile(struct hp_placement *placement, const char *path, bool is_free,
                           struct hp_error *error)
{
    struct hp_rankfile *file = &placement->request->rankfile;

    placement->request->rankfile_path = path;
    for (const struct hp_rankfile_rank *rank = file->ranks; rank < file->ranks + file->count; rank++)
        if (!hp_slot_list_is_valid(rank->slots))
            return hp_fail(
                error, HP__CODE__USAGE,
                "%s:%u: \"%.60s\" is not a slot list; write cores as 0-3,6, a package as S1, or cores of "
                "a package as 1:0-2",
                path, rank->line, rank->slots);
    for (size_t i = 0; i < file->hosts.names.count && is_free; i++)
        file->hosts.slots[i] = HP_MOST_RANKS;
    make_sites(placement, &file->hosts);
    return 0;
}

static int read_rankfile(struct hp_placement *placement, struct hp_hosts *job, struct hp_error *error)
{
    const struct hp_place_options *options = placement->request->options;

    hp_hosts_merge(job);
    if (hp_rankfile_read(&placement->request->rankfile, options->rankfile, options->ranks, job, error) < 0)
        return -1;
    return follow_rankfile(placement, options->rankfile, job->names.count == 0, error);
}

static int follow_host_file(struct hp_placement *placement, struct hp_error *error)
{
    const struct hp_place_options *options = placement->request->options;
    struct hp_rankfile *file = &placement->request->rankfile;
    const char *path = options->hosts + strlen("@");

    if (options->ranks > file->count)
        return hp_fail(
            error, HP__CODE__USAGE,
            "%s has CPUs for %zu of the %zu ranks; ask for fewer, or choose the CPUs with --bind-to", path,
            file->count, options->ranks);
    hp_rankfile_finish(file, options->ranks > 0 ? options->ranks : file->count);
    return follow_rankfile(placement, path, true, error);
}

int hp_shares_read(struct hp_placement *placement, struct hp_error *error)
{
    const struct hp_place_options *options = placement->request->options;
    struct hp_rankfile *bound = &placement->request->rankfile;
    bool options_choose_cpus = options->rankfile || options->bind_to != HP_LEVEL_UNSET;
    struct hp_hosts written = { 0 };

    if (read_hosts(options, &written, options_choose_cpus ? NULL : bound, error) < 0)
        return -1;
    count_mentions(&written);
    int result = options->rankfile  ? read_rankfile(placement, &written, error)
                 : bound->count > 0 ? follow_host_file(placement, error)
                                    : share_out(placement, &written, error);
    hp_hosts_free(&written);
    return result;
}
