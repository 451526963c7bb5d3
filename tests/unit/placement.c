#include "tests/unit/placement.h"

/* Four NUMA nodes, each with an L3 cache and two cores. Core N is OS CPU N. */
#define FOUR_NODES "package:2 numa:2(indexes=0,2,4,6) l3:1 core:2 pu:1"

TEST(ranks_fill_the_slots_in_the_order_written)
{
    static const struct row rows[] = {
        ROW("a,b", "a a b b"),
        ROW("a,b -n 3", "a a b"),
        ROW("a:3,b", "a a a b b"),
        ROW("a:2,b:2,a:1", "a a b b a"),
        ROW("a,b,a", "a b a"),
        ROW("a:0,b:1", "b"),
        ROW("a,b --ppn 1", "a b"),
        ROW("a,b,c --ppn 2 -n 3", "a a b"),
        ROW("a:1,b:2,a:1 --ppn 2", "a a b b"),
        ROW("a:3,b:1,c:2 --map-by node", "a b c a c a"),
        ROW("a,b,c --map-by node --ppn 2 -n 4", "a b c a"),
        ROW("a:0", "!no host has a slot"),
        ROW("a:1000000,b", "!more than 1,000,000"),
    };

    check(machine_like("core:2 pu:2"), rows, HP_COUNT(rows));
}

TEST(more_ranks_than_slots_need_oversubscribe)
{
    static const struct row rows[] = {
        ROW("n[1-2] -n 5", "!5 ranks are more than the 4 slots of n[1-2]; add hosts, or --oversubscribe"),
        ROW("a,b -n 6 --oversubscribe", "a a a b b b"),
        ROW("a:1,b:3 -n 8 --oversubscribe", "a a b b b b b b"),
        ROW("a,b -n 5 --oversubscribe --map-by node", "a b a b a"),
        ROW("a,b --ppn 3", "!--ppn gives a 3 ranks, and it has 2 slots"),
        ROW("a,b --ppn 3 --oversubscribe", "a a a b b b"),
        ROW("a,b --ppn 1 -n 3", "!the 2 slots of a,b at that --ppn"),
        ROW("a:3", "a a a"),
        ROW("a:3 --bind-to core", "!a gets 3 ranks of 1 core each, and has room for 2"),
        ROW("a:3 --bind-to core --oversubscribe", "a=0-1 a=2-3 a=0-1"),
        ROW("a:3 --bind-to hwthread", "a=0 a=1 a=2"),
        ROW("a:3 --bind-to package", "a=0-3 a=0-3 a=0-3"),
    };

    check(machine_like("core:2 pu:2"), rows, HP_COUNT(rows));
}

TEST(hosts_are_asked_only_for_what_matters)
{
    static const struct {
        const char *arguments;
        size_t hosts;
        bool topologies;
    } rows[] = {
        { "n[1-9]", 9, true },
        { "n[1-9] -n 3", 3, true },
        { "n[1-9] -n 1", 1, false },
        { "n[1-9]:2", 9, false },
        { "n[1-9] --ppn 1", 9, false },
        { "n[1-9] --ppn 2 -n 5", 3, true },
        { "n[1-9] --ppn 4 --oversubscribe", 9, false },
        { "n[1-9] --ppn 1 --bind-to core", 9, true },
    };
    Hp__Topology *machine = machine_like("core:2 pu:1");

    for (size_t i = 0; i < HP_COUNT(rows); i++) {
        struct trial trial = { 0 };
        if (!place(&trial, machine, rows[i].arguments, NULL) ||
            trial.placement.hosts.count != rows[i].hosts ||
            trial.placement.needs_topologies != rows[i].topologies || trial.placement.binding_count != 1)
            fail_msg("%s", rows[i].arguments);
        end_trial(&trial);
    }
    hp__topology__free_unpacked(machine, NULL);
}

TEST(ranks_take_turns_among_the_parts_and_are_bound_to_them)
{
    static const struct row rows[] = {
        ROW("a -n 3 --bind-to core", "a=0 a=1 a=2"),
        ROW("a -n 3 --bind-to l3", "a=0-1 a=2-3 a=4-5"),
        ROW("a -n 3 --bind-to package", "a=0-3 a=4-7 a=0-3"),
        ROW("a -n 3 --map-by numa", "a=0-1 a=2-3 a=4-5"),
        ROW("a -n 3 --map-by Socket --bind-to core", "a=0 a=4 a=1"),
        ROW("a -n 3 --map-by core --bind-to numa", "a=0-1 a=0-1 a=2-3"),
        ROW("a -n 3 --map-by none --bind-to package", "a=0-3 a=0-3 a=0-3"),
        ROW("a -n 2 --map-by package --bind-to none", "a a"),
        ROW("a,b -n 3 --map-by node --bind-to core", "a=0 b=0 a=1"),
        ROW("a --cpus-per-rank 3", "a=0-2 a=3-5"),
        ROW("a --cpus-per-rank 3 --map-by package", "a=0-2 a=4-6"),
        ROW("a --cpus-per-rank 3 --bind-to numa", "a=0-3 a=2-5"),
        ROW("a --cpus-per-rank 4 --bind-to none", "a a"),
        ROW("a,b --cpus-per-rank 4 -n 3", "a=0-3 a=4-7 b=0-3"),
        ROW("a:3 --cpus-per-rank 4", "!a gets 3 ranks of 4 cores each, and has room for 2"),
        ROW("a:3 --cpus-per-rank 4 --bind-to package", "!has room for 2"),
        ROW("a --cpus-per-rank 9", "!a cannot give a rank 9 cores;"),
        ROW("a --cpus-per-rank 3 --map-by l3", "!a cannot give a rank 3 cores within one L3 cache"),
    };

    check(machine_like(FOUR_NODES), rows, HP_COUNT(rows));
}

TEST(threads_are_counted_when_hwthread_is_named)
{
    static const struct row rows[] = {
        ROW("a -n 2 --bind-to core", "a=0,6 a=1,7"),
        ROW("a -n 3 --bind-to hwthread", "a=0 a=6 a=1"),
        ROW("a -n 7 --map-by core --bind-to hwthread", "a=0 a=1 a=2 a=3 a=4 a=5 a=6"),
        ROW("a -n 3 --map-by hwthread --bind-to core", "a=0,6 a=0,6 a=1,7"),
        ROW("a --map-by hwthread --cpus-per-rank 5", "a=0-2,6-7 a=3-4,8-10"),
        ROW("a -n 7 --bind-to core", "!the 6 slots"),
        ROW("a --bind-to l3", "!a has no L3 cache"),
    };

    check(machine_like(SIX_BY_TWO), rows, HP_COUNT(rows));
}

TEST(a_host_of_256_threads_holds_8_ranks_of_32)
{
    static const char in_order[] = "a=0-15,128-143 a=16-31,144-159 a=32-47,160-175 a=48-63,176-191 "
                                   "a=64-79,192-207 a=80-95,208-223 a=96-111,224-239 a=112-127,240-255";
    static const struct row rows[] = {
        ROW("a --cpus-per-rank 32 --bind-to hwthread", in_order),
        ROW("a --cpus-per-rank 16", in_order),
        ROW("a -n 2 --cpus-per-rank 32 --bind-to hwthread --map-by package",
            "a=0-15,128-143 a=64-79,192-207"),
        ROW("a -n 9 --cpus-per-rank 32 --bind-to hwthread", "!the 8 slots"),
        FILE_ROW("--bind-to hwthread", "rank 0=a slot=224-255", "a=112-127,240-255"),
        FILE_ROW("", "rank 0=a slot=1:48-63", "a=112-127,240-255"),
    };

    check(machine_like("package:2 core:64 pu:2(indexes=2*128:1*2)"), rows, HP_COUNT(rows));
}

TEST(a_confined_job_has_a_slot_for_each_core_that_it_may_use)
{
    static const struct row rows[] = {
        ROW("a --bind-to core", "a=3 a=21 a=11 a=12 a=13,29"),
        ROW("a --bind-to hwthread", "a=3 a=21 a=11 a=12 a=13 a=29"),
        ROW("a --map-by package --bind-to core", "a=3 a=11 a=21 a=12 a=13,29"),
        ROW("a -n 2 --bind-to package", "a=3,21 a=11-13,29"),
        ROW("a --map-by package --cpus-per-rank 3", "a=11-13,29"),
    };

    check(confined_machine(), rows, HP_COUNT(rows));
}

TEST(memory_is_bound_by_either_numbering)
{
    static const struct row rows[] = {
        ROW("a -n 2 --membind local", "a=0-1@0 a=2-3@2"),
        ROW("a -n 1 --membind local --bind-to package", "a=0-3@0,2"),
        ROW("a -n 1 --membind interleave:local --bind-to package", "a=0-3~0,2"),
        ROW("a -n 1 --membind interleave", "a~0,2,4,6"),
        ROW("a -n 1 --membind 1-2", "a@2,4"),
        ROW("a -n 1 --membind interleave:2,6 --physical", "a~2,6"),
        ROW("a -n 1 --membind none", "a"),
        FILE_ROW("--membind local", "rank 0=a slot=7", "a=7@6"),
        ROW("a --membind 4",
            "!on a: --membind asks for NUMA node 4, and the job has NUMA nodes 0-3 (OS 0,2,4,6)"),
        ROW("a --membind 1 --physical", "!OS NUMA node 1"),
        ROW("a --membind near", "!--membind takes"),
        ROW("a --membind 1,", "!--membind takes"),
    };

    check(machine_like(FOUR_NODES), rows, HP_COUNT(rows));
}

TEST(local_memory_is_the_ordinary_node_beside_a_faster_one)
{
    static const struct row rows[] = { ROW("a --membind local", "a=0@0 a=1@2"),
                                       ROW("a --membind 1,3", "a@1,3 a@1,3") };

    check(machine_like("package:2 [numa] [numa] core:1 pu:1"), rows, HP_COUNT(rows));
}

TEST(a_file_for_another_launcher_says_the_same_or_is_refused)
{
    static const struct row rows[] = {
        ROW("a,b --ppn 1 --write rankfile", "rank 0=a slot=0\nrank 1=b slot=0\n"),
        ROW("a --cpus-per-rank 3 --write rankfile", "rank 0=a slot=0-2\nrank 1=a slot=3-5\n"),
        ROW("a -n 1 --bind-to none --write rankfile", "rank 0=a slot=0-5\n"),
        ROW("a,b --write hostfile", "a slots=6\nb slots=6\n"),
        ROW("a:2,bob@b:1,a:1 --write machinefile", "a:2\nb:1 user=bob\na:1\n"),
        ROW("a:2,b:1,a:1 --bind-to core --write machinefile",
            "a:2 binding=user:0+6,1+7\nb:1 binding=user:0+6\na:1 binding=user:2+8\n"),
        ROW("a,b,a --write hostfile",
            "# The ranks' order and CPUs need the rankfile too\na slots=2\nb slots=1\n"),
        ROW("a --membind local --write rankfile", "!--membind cannot be used with --write"),
        ROW("::1 --write machinefile", "!IPv6"),
        ROW("ssh://a:2222 --write hostfile", "!cannot read the name"),
    };

    check(machine_like(SIX_BY_TWO), rows, HP_COUNT(rows));
}

static Hp__Topology *randomly_confined(Hp__Topology *machine, unsigned *seed)
{
    for (size_t thread = 0; thread < machine->n_usable; thread++)
        machine->usable[thread] = thread == 0 || random_below(seed, 4) > 0;
    return machine;
}

static char *random_options(unsigned *seed, const char *bind_to)
{
    static const char *const parts[] = { "hwthread", "core", "l3", "numa", "package", "node", "none" };
    const char *part = parts[random_below(seed, HP_COUNT(parts))];

    return hp_format("a,b --map-by %s --cpus-per-rank %zu%s", part, 1 + random_below(seed, 4), bind_to);
}

static void expect_cpus_of_their_own(const struct hp_placement *placement, const Hp__Topology *machine)
{
    struct hp_set threads = hp_usable_threads(machine), usable = hp_cpus_of(machine, &threads),
                  taken[2] = { 0 };

    for (const struct hp_rank *rank = placement->ranks; rank < placement->ranks + placement->rank_count;
         rank++) {
        const Hp__Binding *binding = placement->bindings[rank->binding];
        assert_true(binding->n_cpus > 0);
        for (size_t i = 0; i < binding->n_cpus; i++) {
            assert_true(hp_set_has(&usable, binding->cpus[i]));
            assert_false(hp_set_has(&taken[rank->host], binding->cpus[i]));
            hp_set_add(&taken[rank->host], binding->cpus[i]);
        }
    }
}

static void expect_to_read_back(const struct hp_placement *placement, const Hp__Topology *machine,
                                bool physical)
{
    struct hp_buffer file = { 0 };
    struct trial reading = { 0 };

    assert_int_equal(hp_placement_report(placement, false, &file, &reading.error), 0);
    const char *text = hp_buffer_text(&file);
    assert_true(place(&reading, machine,
                      physical       ? "--physical"
                      : *text == '#' ? "--bind-to hwthread"
                                     : "",
                      text));
    assert_int_equal(reading.placement.rank_count, placement->rank_count);
    for (size_t i = 0; i < placement->rank_count; i++) {
        const Hp__Binding *written = placement->bindings[placement->ranks[i].binding];
        const Hp__Binding *read = reading.placement.bindings[reading.placement.ranks[i].binding];
        assert_int_equal(reading.placement.ranks[i].host, placement->ranks[i].host);
        assert_int_equal(read->n_cpus, written->n_cpus);
        assert_memory_equal(read->cpus, written->cpus, read->n_cpus * sizeof *read->cpus);
    }
    end_trial(&reading);
    hp_buffer_free(&file);
}

TEST(on_any_confined_host_ranks_share_no_cpu_and_their_rankfile_reads_back)
{
    static const char *const extras[] = { " --write rankfile", " --write rankfile --physical",
                                          " --write rankfile --bind-to hwthread" };
    Hp__Topology *machine = machine_like("package:2 numa:2 l3:2 core:3 pu:2(indexes=2*24:1*2)");
    size_t placed = 0;

    for (unsigned seed = 0, round = 0; round < 300; round++) {
        struct trial trial = { 0 };
        char *options = random_options(&seed, extras[round % HP_COUNT(extras)]);
        if (place(&trial, randomly_confined(machine, &seed), options, NULL)) {
            expect_cpus_of_their_own(&trial.placement, machine);
            expect_to_read_back(&trial.placement, machine, trial.options.physical);
            placed++;
        }
        end_trial(&trial);
        free(options);
    }
    assert_true(placed > 250);
    hp__topology__free_unpacked(machine, NULL);
}

TEST(a_damaged_summary_is_refused_or_harmless)
{
    const struct hp_buffer *sound = summary_of(FOUR_NODES);
    size_t refused = 0;

    for (unsigned seed = 0, round = 0; round < 2000; round++) {
        struct hp_buffer damaged = { 0 };
        struct trial trial = { 0 };
        hp_buffer_add(&damaged, sound->bytes, sound->length);
        damaged.bytes[random_below(&seed, damaged.length)] =
            (uint8_t)random_below(&seed, round % 2 ? 8 : 256);
        Hp__Topology *machine = hp_topology_unpack(damaged.bytes, damaged.length);
        if (machine && place(&trial, machine, "a --map-by l3 --membind local", NULL))
            assert_int_equal(hp_placement_report(&trial.placement, true, &damaged, &trial.error), 0);
        refused += !machine;
        if (machine)
            hp__topology__free_unpacked(machine, NULL);
        end_trial(&trial);
        hp_buffer_free(&damaged);
    }
    assert_in_range(refused, 100, 1900);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ranks_fill_the_slots_in_the_order_written),
        cmocka_unit_test(more_ranks_than_slots_need_oversubscribe),
        cmocka_unit_test(hosts_are_asked_only_for_what_matters),
        cmocka_unit_test(ranks_take_turns_among_the_parts_and_are_bound_to_them),
        cmocka_unit_test(threads_are_counted_when_hwthread_is_named),
        cmocka_unit_test(a_host_of_256_threads_holds_8_ranks_of_32),
        cmocka_unit_test(a_confined_job_has_a_slot_for_each_core_that_it_may_use),
        cmocka_unit_test(memory_is_bound_by_either_numbering),
        cmocka_unit_test(local_memory_is_the_ordinary_node_beside_a_faster_one),
        cmocka_unit_test(a_file_for_another_launcher_says_the_same_or_is_refused),
        cmocka_unit_test(on_any_confined_host_ranks_share_no_cpu_and_their_rankfile_reads_back),
        cmocka_unit_test(a_damaged_summary_is_refused_or_harmless),
    };

    clearenv(); /* The tests may themselves run inside a job. */
    return cmocka_run_group_tests(tests, NULL, NULL);
}
