#include "tests/unit/placement.h"

#define SLOT(arguments, list, want) FILE_ROW(arguments, "rank 0=a slot=" list, want)

/* Core N has OS CPUs 2N and 2N+1. */
TEST(every_form_of_slot_list_names_its_cores)
{
    static const struct row rows[] = {
        SLOT("", "0", "a=0-1"),
        SLOT("", "1-2", "a=2-5"),
        SLOT("", "0,1,4", "a=0-3,8-9"),
        SLOT("", "0-1,6", "a=0-3,12-13"),
        SLOT("", "1:0-2", "a=8-13"),
        SLOT("", "1:0-1", "a=8-11"),
        SLOT("", "0:*", "a=0-7"),
        SLOT("", "0:0;1:0", "a=0-1,8-9"),
        SLOT("", "0:0,1:0", "a=0-1,8-9"),
        SLOT("", "S1", "a=8-15"),
        SLOT("", "S1:C2", "a=12-13"),
        SLOT("", "S0-1", "a=0-15"),
        SLOT("", "0:0,1", "a=0-3"),
        SLOT("", "0:0,1,3", "a=0-3,6-7"),
        SLOT("", "0:0-1,3", "a=0-3,6-7"),
        SLOT("", "*", "a=0-15"),
        SLOT("", "p1", "a=8-15"),
        SLOT("", "S*", "a=0-15"),
        SLOT("", "s0,1", "a=0-15"),
        SLOT("", "P1:c*", "a=8-15"),
        SLOT("", "1:0,1;1", "a=2-3,8-11"),
        SLOT("", "S0; 7", "a=0-7,14-15"),
        SLOT("", "0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,7", "a=0-1,14-15"),
        SLOT("--bind-to package", "5", "a=8-15"),
        SLOT("--bind-to none", "5", "a"),
    };

    check(machine_like(TWO_BY_FOUR), rows, HP_COUNT(rows));
}

TEST(a_bad_slot_is_an_error_with_its_line_and_the_limit)
{
    static const struct row rows[] = {
        SLOT("", "x", "!:1: \"x\" is not a slot list"),
        SLOT("", "3-1", "!:1: \"3-1\" is not a slot list"),
        SLOT("", "", "!is not a slot list"),
        SLOT("", "0,", "!is not a slot list"),
        SLOT("", "0 1", "!is not a slot list"),
        SLOT("", "\"0\"", "!is not a slot list"),
        SLOT("", "0-1:0", "!is not a slot list"),
        SLOT("", "0,1:0", "!is not a slot list"),
        SLOT("", "0:0:0", "!is not a slot list"),
        SLOT("", "4294967296", "!is not a slot list"),
        SLOT("", "0 username=bob", "!is not a slot list"),
        SLOT("", "8",
             "!:1: rank 0 cannot have slot=8 on a: there is no core 8, only 8 cores here; the job has "
             "cores 0-7 (threads 0-15), OS CPUs 0-15"),
        SLOT("", "12", "!only 8 cores here"),
        SLOT("", "0-2000000000", "!there is no core 8"),
        SLOT("", "2:0", "!:1: rank 0 cannot have slot=2:0 on a: there is no package 2, only 2 packages here"),
        SLOT("", "0:4",
             "!:1: rank 0 cannot have slot=0:4 on a: there is no core 4 of package 0, only 4 cores"),
        SLOT("", "S1-2", "!there is no package 2"),
        FILE_ROW("", "rank 1=b slot=9\n\nrank 0=a slot=0", "!:1: rank 1 cannot have slot=9 on b"),
    };

    check(machine_like(TWO_BY_FOUR), rows, HP_COUNT(rows));
}

TEST(logical_thread_1_is_os_cpu_6)
{
    static const struct row rows[] = {
        SLOT("--bind-to hwthread", "1", "a=6"),
        SLOT("--bind-to hwthread", "0:1-2", "a=1,6"),
        SLOT("", "1", "a=1,7"),
        SLOT("--physical", "1", "a=1"),
        SLOT("--physical", "6", "a=6"),
        FILE_ROW("", u8"\uFEFF#\u00A0These are OS\u00A0CPUs\nrank 0=a slot=1", "a=1"),
        SLOT("--physical --bind-to core", "6", "a=0,6"),
        SLOT("", "6", "!there is no core 6, only 6 cores here"),
        SLOT("--bind-to hwthread", "12", "!there is no thread 12, only 12 threads here"),
    };

    check(machine_like(SIX_BY_TWO), rows, HP_COUNT(rows));
}

TEST(physical_packages_and_cores_have_the_systems_numbers)
{
    static const struct row rows[] = {
        SLOT("--physical", "S3", "a=2-3"),
        SLOT("--physical", "3:9", "a=3"),
        SLOT("--physical", "S1", "!OS package 1 is not the job's"),
        SLOT("--physical", "0:1", "!OS core 1 of package 0 is not the job's"),
        SLOT("", "1:1", "a=3"),
    };

    check(machine_like("package:2(indexes=0,3) core:2(indexes=0,4,8,9) pu:1"), rows, HP_COUNT(rows));
}

TEST(a_confined_job_gets_only_its_own_cpus)
{
    static const struct row rows[] = {
        SLOT("--physical", "12,28",
             "!slot=12,28 on a: OS CPU 28 is not the job's; the job has cores 3,5,11-13 "
             "(threads 6,11,22,24,26-27), OS CPUs 3,11-13,21,29"),
        SLOT("--physical", "13,29", "a=13,29"),
        SLOT("", "12", "a=12"),
        SLOT("", "S0", "a=3,21"),
        SLOT("", "*", "a=3,11-13,21,29"),
        SLOT("", "3-5", "!core 4 is not the job's"),
    };

    check(confined_machine(), rows, HP_COUNT(rows));
}

TEST(lines_are_read_as_people_write_them)
{
    static const struct row rows[] = {
        FILE_ROW("", "rank 2=a slot=2\nrank 0=a slot=0\nrank 1=b slots=1\n", "a=0 b=1 a=2"),
        FILE_ROW("", "\xEF\xBB\xBF# c\r\n\r\n RANK\t0 = a  Slot = 0, 1 // c\r\n/* rank 1=b\r\n slot=1 */",
                 "a=0-1"),
        FILE_ROW("", "rank 0=bob@a slot=0\nrank 1=10.0.0.1 slot=0\nrank 2=2001:db8::1 slot=0",
                 "bob@a=0 10.0.0.1=0 2001:db8::1=0"),
        FILE_ROW("", "rank 0=a slot=0\nrank 1=a slot=0", "a=0 a=0"),
        FILE_ROW("-n 1", "rank 0=a slot=0\nrank 1=b slot=99", "a=0"),
        FILE_ROW("-n 3", "rank 0=a slot=0\nrank 1=b slot=0", "!has no line for rank 2"),
        FILE_ROW("", "rank 0=a slot=0\nrank 2=a slot=0", "!has no line for rank 1"),
        FILE_ROW("", "# nothing", "!has no line for rank 0"),
        FILE_ROW("", "rank 0=a slot=0\n\nrank 0=b slot=1", "!:3: rank 0 is on line 1 too"),
        FILE_ROW("", "a slots=2", "!:1: this is not a rank's line"),
        FILE_ROW("", "rank 0=a", "!:1: slot= does not follow the host"),
        FILE_ROW("", "rank 0=a:2 slot=0", "!:1: \"a:2\" is not a host name"),
        FILE_ROW("", "rank 0=-oProxyCommand slot=0", "!is not a host name"),
        FILE_ROW("", "rank 1000000=a slot=0", "!more than 1,000,000 ranks"),
        FILE_ROW("--ppn 1", "rank 0=a slot=0", "!--ppn cannot be used with --rankfile"),
    };

    check(machine_like("core:4 pu:1"), rows, HP_COUNT(rows));
}

/* Here a row's file is given as the hosts. */
TEST(a_host_file_binds_its_ranks_or_is_refused)
{
    static const struct row rows[] = {
        FILE_ROW("", "a:2 binding=user:0+6,1-2\nb:1 binding=user:7 user=bob\na binding=user:3,4",
                 "a=0,6 a=1-2 bob@b=7 a=3"),
        FILE_ROW("", "n1 6\nn1 7\nn2 3", "n1=6 n1=7 n2=3"),
        FILE_ROW("", "n1 0,6 0 2\nn2 0,6 0 2", "n1=0,6 n2=0,6"),
        FILE_ROW("-n 1", "n1 6\nn1 7\nn2 99", "n1=6"),
        FILE_ROW("--write rankfile", "a:2 binding=user:1+7,0+6", "rank 0=a slot=1\nrank 1=a slot=0\n"),
        FILE_ROW("", "a:2 binding=none", "a a"),
        FILE_ROW("--bind-to none", "a:2 binding=socket", "a a"),
        FILE_ROW("--bind-to core --ppn 1", "n1 1\nn1 2\nn2 3", "n1=0,6 n2=0,6"),
        FILE_ROW("--bind-to none", "rank 0=a slot=1", "a"),
        FILE_ROW("", "rank 0=a slot=1", "!:1: this is a rankfile's line; give the file as --rankfile"),
        FILE_ROW("", "a:2 binding=socket", "!:1: \"binding=socket\" is not a list of CPUs"),
        FILE_ROW("", "a:2 binding=map=0,3", "!:1: \"binding=map=0,3\" is not a list of CPUs"),
        FILE_ROW("", "a binding=user:S1", "!is not a list of CPUs"),
        FILE_ROW("", "a binding=user:0++1", "!:1: \"0,,1\" is not a slot list"),
        FILE_ROW("", "a:3 binding=user:0,1", "!:1: \"binding=user:0,1\" has CPUs for 2 of 3 ranks"),
        FILE_ROW("", "a binding=user:0\nb", "!:2: only some of the lines bind"),
        FILE_ROW("", "^a\na binding=user:0", "!:2: only some of the lines bind"),
        FILE_ROW("", "n[1-2] binding=user:0", "!:1: CPUs are given for 2 hosts at once"),
        FILE_ROW("", "n1 6\nn1 12", "!:2: rank 1 cannot have CPUs 12 on n1: OS CPU 12 is not the job's"),
        FILE_ROW("-n 2 --oversubscribe", "a binding=user:0", "!has CPUs for 1 of the 2 ranks"),
        FILE_ROW("--ppn 1", "a binding=user:0", "!which binds every rank itself"),
    };
    Hp__Topology *machine = machine_like(SIX_BY_TWO);

    for (const struct row *row = rows; row < rows + HP_COUNT(rows); row++) {
        char *arguments =
            hp_format("@%s %s", file_with(row->rankfile, strlen(row->rankfile)), row->arguments);
        check_row(machine, &(struct row)ROW(arguments, row->want));
        free(arguments);
    }
    hp__topology__free_unpacked(machine, NULL);
}

static void expect_same_ranks(const struct hp_placement *got, const struct hp_placement *want)
{
    assert_int_equal(got->rank_count, want->rank_count);
    for (size_t i = 0; i < want->rank_count; i++) {
        const Hp__Binding *a = got->bindings[got->ranks[i].binding],
                          *b = want->bindings[want->ranks[i].binding];
        assert_string_equal(got->hosts.at[got->ranks[i].host], want->hosts.at[want->ranks[i].host]);
        assert_int_equal(a->n_cpus, b->n_cpus);
        assert_memory_equal(a->cpus, b->cpus, b->n_cpus * sizeof *b->cpus);
    }
}

TEST(a_written_file_reads_back_as_the_same_placement_with_no_option)
{
    static const char *const parts[] = { "hwthread", "core", "package" };
    static const char *const kinds[] = { "machinefile", "rankfile", "rankfile --physical" };
    Hp__Topology *machine = machine_like("package:2 core:4 pu:2(indexes=2*8:1*2)");

    for (unsigned first = 0, seed = 0; first < 300; seed = ++first) {
        struct trial written = { 0 }, read = { 0 };
        struct hp_buffer text = { 0 };
        const char *map_by = random_below(&seed, 2) ? "node" : parts[random_below(&seed, HP_COUNT(parts))];
        const char *bind_to = parts[random_below(&seed, HP_COUNT(parts))];
        size_t ranks = 1 + random_below(&seed, 12), cpus = 1 + random_below(&seed, 3);
        char *arguments = hp_format("a:2,bob@b:3,a:1 --oversubscribe -n %zu --cpus-per-rank %zu --map-by %s "
                                    "--bind-to %s --write %s",
                                    ranks, cpus, map_by, bind_to, kinds[first % HP_COUNT(kinds)]);
        assert_true(place(&written, machine, arguments, NULL));
        assert_int_equal(hp_placement_report(&written.placement, false, &text, &written.error), 0);
        char *hosts = hp_format("@%s", file_with(hp_buffer_text(&text), text.length));
        if (written.options.export == HP_EXPORT_MACHINEFILE)
            assert_true(place(&read, machine, hosts, NULL));
        else
            assert_true(place(&read, machine, "", hp_buffer_text(&text)));
        expect_same_ranks(&read.placement, &written.placement);
        end_trial(&written);
        end_trial(&read);
        hp_buffer_free(&text);
        free(arguments);
        free(hosts);
    }
    hp__topology__free_unpacked(machine, NULL);
}

#define LONG_NAME "compute-node-with-a-very-long-name-0123.rack-17.machine-room-2.cluster.example.test"

TEST(a_host_is_found_among_the_jobs)
{
    static const struct row rows[] = {
        FILE_ROW("a,b", "rank 0=+n1 slot=0\nrank 1=+n0 slot=0", "b=0 a=0"),
        FILE_ROW("a,a,b", "rank 0=+n1 slot=0", "b=0"),
        FILE_ROW("a,b", "rank 0=+n2 slot=0", "!:1: +n2 is past the job's last host, which is +n1"),
        FILE_ROW("", "rank 0=+n0 slot=0", "!:1: +n0 counts in the job's hosts"),
        FILE_ROW("n1.mgmt.test", "rank 0=n1 slot=0\nrank 1=N1.mgmt.test slot=1",
                 "n1.mgmt.test=0 n1.mgmt.test=1"),
        FILE_ROW("n1", "rank 0=n1.mgmt.test slot=0", "n1=0"),
        FILE_ROW("bob@n1", "rank 0=n1 slot=0", "bob@n1=0"),
        FILE_ROW("w.1.ex.test,w.2.ex.test", "rank 0=w.2.ex.test slot=0", "w.2.ex.test=0"),
        FILE_ROW("w.1.ex.test,w.2.ex.test", "rank 0=w slot=0", "!:1: w could be w."),
        FILE_ROW("w.1.ex.test", "rank 0=w.2.ex.test slot=0",
                 "!:1: w.2.ex.test is not among the job's hosts, w.1.ex.test"),
        FILE_ROW("10.0.0.1", "rank 0=10 slot=0", "!is not among"),
        FILE_ROW(LONG_NAME, "rank 0=" LONG_NAME " slot=0", LONG_NAME "=0"),
        FILE_ROW("a:1", "rank 0=a slot=0\nrank 1=a slot=1", "!gives a 2 ranks, and it has 1 slot"),
        FILE_ROW("a:1 --oversubscribe", "rank 0=a slot=0\nrank 1=a slot=1", "a=0 a=1"),
    };

    check(machine_like("core:4 pu:1"), rows, HP_COUNT(rows));
}

TEST(any_list_gives_an_error_or_some_of_the_jobs_cpus)
{
    static const char *const pieces[] = { "0", "1", "3", "11", "13", "-", ",", ";", ":", "*", "S", "C", " " };
    Hp__Topology *machine = confined_machine();
    struct hp_set threads = hp_usable_threads(machine), cpus = hp_cpus_of(machine, &threads);
    size_t accepted = 0;

    for (unsigned seed = 0, round = 0; round < 5000; round++) {
        struct trial trial = { 0 };
        struct hp_buffer line = { 0 };
        hp_buffer_add_text(&line, "rank 0=a slot=");
        for (size_t left = 1 + random_below(&seed, 5); left > 0; left--)
            hp_buffer_add_text(&line, pieces[random_below(&seed, HP_COUNT(pieces))]);
        if (place(&trial, machine, round % 2 ? "--physical" : "", hp_buffer_text(&line))) {
            const Hp__Binding *binding = trial.placement.bindings[0];
            assert_true(binding->n_cpus > 0);
            for (size_t i = 0; i < binding->n_cpus; i++)
                assert_true(hp_set_has(&cpus, binding->cpus[i]));
            accepted++;
        } else {
            assert_non_null(strstr(trial.error.why, ":1: "));
        }
        end_trial(&trial);
        hp_buffer_free(&line);
    }
    assert_true(accepted > 100);
    hp__topology__free_unpacked(machine, NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_form_of_slot_list_names_its_cores),
        cmocka_unit_test(a_bad_slot_is_an_error_with_its_line_and_the_limit),
        cmocka_unit_test(logical_thread_1_is_os_cpu_6),
        cmocka_unit_test(physical_packages_and_cores_have_the_systems_numbers),
        cmocka_unit_test(a_confined_job_gets_only_its_own_cpus),
        cmocka_unit_test(lines_are_read_as_people_write_them),
        cmocka_unit_test(a_host_file_binds_its_ranks_or_is_refused),
        cmocka_unit_test(a_written_file_reads_back_as_the_same_placement_with_no_option),
        cmocka_unit_test(a_host_is_found_among_the_jobs),
        cmocka_unit_test(any_list_gives_an_error_or_some_of_the_jobs_cpus),
    };

    clearenv(); /* The tests may themselves run inside a job. */
    return cmocka_run_group_tests(tests, NULL, NULL);
}
