/* Letters for options; a rankfile; HOSTS; and --membind. Each host has 2 packages of 2 cores of 2 threads. */
#include "proxy/place/placement.h"
#include "tests/fuzz/fuzz.h"

enum { THREADS = 8 };

static Hp__Topology__Level level_of(int32_t *of_thread, size_t parts)
{
    static int32_t os_numbers[THREADS] = { 0, 1, 4, 5, 2, 3, 6, 7 };
    Hp__Topology__Level level = HP__TOPOLOGY__LEVEL__INIT;

    level.of_thread = of_thread;
    level.n_of_thread = THREADS;
    level.os_numbers = os_numbers;
    level.n_os_numbers = parts;
    return level;
}

static size_t summarize(uint8_t *summary, bool confined)
{
    Hp__Topology__Level threads = level_of((int32_t[]){ 0, 1, 2, 3, 4, 5, 6, 7 }, THREADS);
    Hp__Topology__Level cores = level_of((int32_t[]){ 0, 0, 1, 1, 2, 2, 3, 3 }, 4);
    Hp__Topology__Level packages = level_of((int32_t[]){ 0, 0, 0, 0, 1, 1, 1, 1 }, 2);
    Hp__Topology topology = HP__TOPOLOGY__INIT;

    topology.usable = (protobuf_c_boolean[]){ !confined, !confined, 1, !confined, 1, 1, 1, 1 };
    topology.n_usable = THREADS;
    topology.threads = &threads;
    topology.cores = &cores;
    topology.l3_caches = topology.numa_nodes = topology.packages = &packages;
    topology.numa_gib = (uint32_t[]){ 16, 16 };
    topology.n_numa_gib = 2;
    topology.host_cpus = "0-7";
    return hp__topology__pack(&topology, summary);
}

static void place(struct hp_placement *placement, const char *letters, struct hp_error *error)
{
    uint8_t summary[256];
    size_t length = summarize(summary, strchr(letters, 'c'));
    struct hp_buffer report = { 0 };

    for (size_t i = 0; placement->needs_topologies && i < placement->hosts.count; i++)
        hp_placement_learn(placement, i, summary, length, error);
    assert(error->code == HP__CODE__NONE);
    if (hp_placement_decide(placement, error) < 0)
        return;
    for (size_t i = 0; i < placement->rank_count; i++)
        assert(placement->ranks[i].host < placement->hosts.count &&
               placement->ranks[i].binding < placement->binding_count);
    hp_placement_report(placement, strchr(letters, 'j'), &report, error);
    hp_buffer_free(&report);
}

void fuzz(char *input, size_t length)
{
    const char *letters = fuzz_part(&input), *path = fuzz_file(fuzz_part(&input)), *hosts = fuzz_part(&input);
    struct hp_place_options options = {
        .rankfile = strchr(letters, 'h') ? NULL : path, /* Then HOSTS may name the file. */
        .hosts = *hosts ? hosts : NULL,
        .membind = *input ? input : NULL,
        .ranks = strchr(letters, 'n') ? 2 : 0,
        .bind_to = strchr(letters, 't')   ? HP_LEVEL_THREAD
                   : strchr(letters, 's') ? HP_LEVEL_PACKAGE
                                          : HP_LEVEL_UNSET,
        .oversubscribe = strchr(letters, 'o'),
        .physical = strchr(letters, 'p'),
        .export = strchr(letters, 'w') ? HP_EXPORT_RANKFILE : HP_EXPORT_NONE,
    };
    struct hp_placement placement = { 0 };
    struct hp_error error = { 0 };

    (void)length;
    if (hp_placement_open(&placement, &options, &error) == 0)
        place(&placement, letters, &error);
    else
        assert(*error.why);
    hp_placement_close(&placement);
}
