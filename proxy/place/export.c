/* A placement as a file for another launcher. */
#include <stdlib.h>
#include <string.h>

#include "proxy/place/private.h"

enum { LONGEST_SLOT_LIST = 63 }; /* Open MPI cuts off the rest. */

/* The first rank after this one that is on another host. */
static size_t end_of_run(const struct hp_placement *placement, size_t rank)
{
    size_t end = rank + 1;

    while (end < placement->rank_count && placement->ranks[end].host == placement->ranks[rank].host)
        end++;
    return end;
}

static bool splits_a_core(const struct hp_placement *placement)
{
    for (size_t i = 0; i < placement->binding_count; i++) {
        const struct hp_seat *seat = hp_seat_at(placement, i);
        struct hp_set cores = hp_parts_of(seat->topology, HP_LEVEL_CORE, &seat->threads);
        for (size_t thread = 0; thread < seat->topology->n_usable; thread++)
            if (hp_set_has(&cores, (size_t)hp_part_of(seat->topology, HP_LEVEL_CORE, thread, false)) &&
                !hp_set_has(&seat->threads, thread))
                return true;
    }
    return false;
}

static int write_rankfile(const struct hp_placement *placement, struct hp_buffer *text,
                          struct hp_error *error)
{
    bool physical = placement->request->options->physical;
    enum hp_level unit = splits_a_core(placement) ? HP_LEVEL_THREAD : HP_LEVEL_CORE;

    if (physical)
        hp_buffer_add_text(text, HP_RANKFILE_OF_OS_CPUS ", which only hproxy reads rightly\n");
    else if (unit == HP_LEVEL_THREAD)
        hp_buffer_add_text(text, HP_RANKFILE_OF_THREADS ": give mpirun --use-hwthread-cpus\n");
    for (size_t rank = 0; rank < placement->rank_count && error->code == HP__CODE__NONE; rank++) {
        const struct hp_seat *seat = hp_seat_at(placement, placement->ranks[rank].binding);
        struct hp_set numbers = physical ? hp_cpus_of(seat->topology, &seat->threads)
                                         : hp_parts_of(seat->topology, unit, &seat->threads);
        char *list = hp_set_text(&numbers);
        hp_buffer_add_format(text, "rank %zu=%s slot=%s\n", rank, hp_host_of(placement, rank), list);
        if (!physical && strlen(list) > LONGEST_SLOT_LIST)
            hp_fail(error, HP__CODE__USAGE,
                    "rank %zu needs slot=%.200s, and Open MPI reads only %d characters; use hproxy launch",
                    rank, list, LONGEST_SLOT_LIST);
        free(list);
    }
    return error->code == HP__CODE__NONE ? 0 : -1;
}

/* Open MPI 5 wants this beside a rankfile. */
static void write_hostfile(const struct hp_placement *placement, struct hp_buffer *text)
{
    const struct hp_site *sites = placement->request->sites;
    bool says_all = placement->request->bind_to == HP_LEVEL_NONE;

    for (size_t rank = 1; rank < placement->rank_count; rank++)
        says_all &= placement->ranks[rank].host >= placement->ranks[rank - 1].host;
    if (!says_all)
        hp_buffer_add_text(text, "# The ranks' order and CPUs need the rankfile too\n");
    for (size_t host = 0; host < placement->hosts.count; host++)
        if (sites[host].ranks > 0)
            hp_buffer_add_format(text, "%s slots=%zu\n", placement->hosts.at[host], sites[host].ranks);
}

/* Hydra starts a proxy for each line, which counts that line's ranks from 0. The numbers are OS CPUs. */
static void add_hydra_bindings(const struct hp_placement *placement, size_t first, size_t end,
                               struct hp_buffer *text)
{
    for (size_t rank = first; rank < end; rank++) {
        const Hp__Binding *binding = placement->bindings[placement->ranks[rank].binding];
        for (size_t i = 0; i < binding->n_cpus; i++)
            hp_buffer_add_format(text, "%s%u",
                                 i > 0          ? "+"
                                 : rank > first ? ","
                                                : " binding=user:",
                                 binding->cpus[i]);
    }
}

static int write_machinefile(const struct hp_placement *placement, struct hp_buffer *text,
                             struct hp_error *error)
{
    for (size_t rank = 0, end; rank < placement->rank_count; rank = end) {
        const char *name = hp_host_of(placement, rank), *at = strrchr(name, '@');
        if (strchr(name, ':'))
            return hp_fail(error, HP__CODE__USAGE,
                           "Hydra cannot read the IPv6 address %s; give the host a name", name);
        end = end_of_run(placement, rank);
        hp_buffer_add_format(text, "%s:%zu", at ? at + 1 : name, end - rank);
        if (at)
            hp_buffer_add_format(text, " user=%.*s", (int)(at - name), name);
        add_hydra_bindings(placement, rank, end, text);
        hp_buffer_add_text(text, "\n");
    }
    return 0;
}

int hp_export(const struct hp_placement *placement, struct hp_buffer *text, struct hp_error *error)
{
    enum hp_export export = placement->request->options->export;

    for (size_t host = 0; host < placement->hosts.count; host++)
        if (hp_after(placement->hosts.at[host], "ssh://"))
            return hp_fail(error, HP__CODE__USAGE,
                           "mpirun cannot read the name %s; give that port in ~/.ssh/config",
                           placement->hosts.at[host]);
    if (export == HP_EXPORT_RANKFILE)
        return write_rankfile(placement, text, error);
    if (export == HP_EXPORT_MACHINEFILE)
        return write_machinefile(placement, text, error);
    write_hostfile(placement, text);
    return 0;
}
