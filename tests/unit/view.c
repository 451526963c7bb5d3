#include "tests/unit/unit.h"

#include <jansson.h>
#include <stdio.h>
#include <unistd.h>

#include "agent/sample/ranks.h"
#include "proxy/top/list.h"
#include "proxy/view/marks.h"
#include "proxy/view/rates.h"
#include "system/os.h"
#include "tests/unit/remove_tree.h"

/* Four cores: CPUs N and N+4 are the threads of one. */
static char cpu_folder[] = "/tmp/hproxy-test-XXXXXX";

static int make_cpu_folder(__attribute__((unused)) void **state)
{
    assert_non_null(mkdtemp(cpu_folder));
    for (int cpu = 0; cpu < 8; cpu++) {
        char *path = hp_format("%s/cpu%d/topology/thread_siblings_list", cpu_folder, cpu);
        hp_make_parents(path, 0700);
        FILE *file = fopen(path, "w");
        fprintf(file, "%d,%d\n", cpu % 4, cpu % 4 + 4);
        fclose(file);
        free(path);
    }
    return 0;
}

static int remove_cpu_folder(__attribute__((unused)) void **state)
{
    return remove_tree(cpu_folder);
}

/* A host at a second of its clock, with a process for each word RANK:STATE:CPU-SECONDS:CPUS. */
static Hp__Reading *reading_of(const char *host, uint64_t job, int second, const char *processes)
{
    Hp__Sample__Process each[8], *list[8];
    Hp__Sample__Command command = HP__SAMPLE__COMMAND__INIT, *commands[] = { &command };
    Hp__Sample sample = HP__SAMPLE__INIT;
    Hp__Reading reading = HP__READING__INIT;
    struct hp_strings words = { 0 };

    hp_strings_split(&words, processes, " ");
    for (size_t i = 0; i < words.count; i++) {
        char *rest = words.at[i];
        hp__sample__process__init(list[i] = &each[i]);
        each[i].pid = (uint32_t)i + 100;
        each[i].job = job;
        each[i].rank = (int32_t)strtol(rest, &rest, 10);
        each[i].state = (uint32_t)rest[1];
        each[i].cpu_time = strtol(rest + 3, &rest, 10) * HP_SECOND;
        each[i].cpus = rest + 1;
    }
    command.processes = list;
    command.n_processes = words.count;
    sample.commands = commands;
    sample.n_commands = 1;
    sample.clock = second * HP_SECOND;
    reading.host = (char *)host;
    reading.sample = &sample;
    Hp__Reading *copy = hp_message_copy(&reading);
    hp_sample_ranks(copy->sample, cpu_folder);
    hp_strings_free(&words);
    return copy;
}

static void expect_note(const char *name, const Hp__Reading *reading, const char *wanted)
{
    char *note = hp_host_note(reading);

    if (strcmp(note, wanted) != 0)
        fail_msg("%s: got \"%s\", want \"%s\"", name, note, wanted);
    free(note);
}

TEST(ranks_share_cores_when_there_are_too_few_for_them)
{
    static const struct {
        const char *name, *processes, *note;
    } rows[] = {
        { "a core each", "0:R:1:0,4 1:R:1:1,5", "" },
        { "unbound, with room", "0:R:1:0-7 1:R:1:0-7 2:R:1:0-7 3:R:1:0-7", "" },
        { "unbound, one too many", "0:R:1:0-7 1:R:1:0-7 2:R:1:0-7 3:R:1:0-7 4:R:1:0-7",
          "ranks 0-4 share cores" },
        { "one CPU", "0:R:1:2 1:R:1:1 2:R:1:2", "ranks 0,2 share cores" },
        { "two threads of a core", "0:R:1:1 1:R:1:5", "ranks 0-1 share cores" },
        { "squeezed by bound ones", "0:R:1:0 1:R:1:1 2:R:1:0-1", "rank 2 shares a core" },
        { "a wrapper and its program", "0:S:0:0-7 0:R:5:0 1:S:0:0-7 1:R:5:1", "" },
        { "wrappers that hide it", "0:S:0:0-7 0:R:5:0 1:S:0:0-7 1:R:5:0", "ranks 0-1 share cores" },
        { "a daemon is no rank", "-1:R:9:0 0:R:1:0", "" },
        { "CPUs that sysfs lacks", "0:R:1:100 1:R:1:101 2:R:1:99999", "" },
    };

    for (size_t i = 0; i < HP_COUNT(rows); i++) {
        Hp__Reading *reading = reading_of("n1", 1, 10, rows[i].processes);
        expect_note(rows[i].name, reading, rows[i].note);
        hp_message_free(reading);
    }
}

TEST(a_rank_is_idle_only_while_its_own_job_is_busy)
{
    static const struct {
        const char *name, *others;
        uint64_t others_job;
        const char *rank, *note;
    } rows[] = {
        { "the others work", "0:S:3:0 1:S:3:1", 1, "2:S:1:0", "rank 2 idle" },
        { "the others wait for a CPU", "0:R:1:0 1:R:1:1", 1, "2:S:1:0", "rank 2 idle" },
        { "most rest", "0:S:3:0 1:S:1:1", 1, "2:S:1:0", "" },
        { "another job works", "0:R:3:0 1:R:3:1", 2, "2:S:1:0", "" },
        { "it works too", "0:R:3:0 1:R:3:1", 1, "2:S:2:0", "" },
        { "its child works", "0:R:3:0 1:R:3:1", 1, "2:S:1:0 2:S:1:0", "" },
        { "it is stopped", "0:R:3:0 1:R:3:1", 1, "2:T:1:0", "rank 2 stopped" },
        { "it has just begun", "0:R:3:0 1:R:3:1", 1, "3:S:0:0", "" },
    };

    for (size_t i = 0; i < HP_COUNT(rows); i++) {
        struct hp_readings before = { 0 }, now = { 0 };
        hp_readings_add(&before, reading_of("n1", rows[i].others_job, 10, "0:R:1:0 1:R:1:1"));
        hp_readings_add(&before, reading_of("n2", 1, 500, "2:R:1:0"));
        hp_readings_add(&now, reading_of("n1", rows[i].others_job, 12, rows[i].others));
        hp_readings_add(&now, reading_of("n2", 1, 502, rows[i].rank));
        hp_rates_derive(&now, &before);
        expect_note(rows[i].name, now.at[1], rows[i].note);
        hp_readings_free(&now);
        hp_readings_free(&before);
    }
}

TEST(a_share_is_of_the_time_between_samples_or_else_of_the_whole_life)
{
    struct hp_readings before = { 0 }, now = { 0 };

    hp_readings_add(&before, reading_of("n1", 1, 16, "0:R:1:0"));
    hp_readings_add(&now, reading_of("n1", 1, 20, "0:R:7:0 1:R:5:1"));
    hp_rates_derive(&now, &before);
    assert_float_equal(now.at[0]->sample->commands[0]->processes[0]->cpu_share, 1.5, 1e-6);
    assert_float_equal(now.at[0]->sample->commands[0]->processes[1]->cpu_share, 0.25, 1e-6);
    hp_readings_free(&now);
    hp_readings_free(&before);
}

TEST(of_a_thousand_hosts_the_troubled_come_first_and_the_rest_take_a_row_each)
{
    struct hp_top_list list = { .order = hp_orders };

    for (int i = 1; i <= 1000; i++) {
        const char *processes = i == 700  ? "0:R:1:0 1:T:1:1"
                                : i == 20 ? "0:R:1:0 1:R:1:0"
                                          : "0:R:1:0 1:R:1:1";
        struct hp_word host = hp_word("n%d", i);
        hp_readings_add(&list.readings, i == 900 ? hp_reading_of_trouble(host.text, "gone")
                                                 : reading_of(host.text, 1, 10, processes));
    }
    hp_top_list_arrange(&list, 20);
    assert_int_equal(list.row_count, 1001);
    static const char *const first[] = { "n900", "n700", "n700", "n20", "n1", "n2" };
    for (size_t i = 0; i < HP_COUNT(first); i++)
        assert_string_equal(list.rows[i].host->reading->host, first[i]);
    assert_int_equal(list.rows[2].process->rank, 1);
    hp_top_list_toggle(&list, "n1");
    hp_top_list_arrange(&list, 20);
    assert_int_equal(list.row_count, 1004);
    hp_top_list_toggle(&list, NULL);
    hp_top_list_arrange(&list, 20);
    assert_int_equal(list.row_count, 1 + 999 * 4);
    hp_top_list_free(&list);
}

TEST(any_bytes_become_plain_text_and_plain_text_stays)
{
    static const char *const pieces[] = {
        "a",   "é", "\x1b", "\n", "\x7f", "\xc2\x9b", "\xc2", "\x9b", "\xe2\x80", "\xae", "\xf0\x9f\x99\x82",
        "\xff"
    };
    char fine[] = "naïve 日本 🙂 <b> \\ \"";
    unsigned seed = 1;

    assert_string_equal(hp_make_printable(fine), "naïve 日本 🙂 <b> \\ \"");
    for (int round = 0; round < 5000; round++) {
        struct hp_buffer bytes = { 0 };
        for (size_t left = random_below(&seed, 8); left > 0; left--)
            hp_buffer_add_text(&bytes, pieces[random_below(&seed, HP_COUNT(pieces))]);
        const char *text = hp_make_printable(hp_buffer_text(&bytes));
        json_t *valid = json_string(text);
        assert_non_null(valid);
        assert_null(strpbrk(text, "\x1b\n\x7f"));
        assert_null(strstr(text, "\xc2\x9b"));
        assert_null(strstr(text, (char[]){ '\xe2', '\x80', '\xae', 0 })); /* Writes from right to left. */
        json_decref(valid);
        hp_buffer_free(&bytes);
    }
}

TEST(figures_keep_to_their_columns)
{
    assert_string_equal(hp_size(999).text, "999B");
    assert_string_equal(hp_size(1000).text, "1.0K");
    assert_string_equal(hp_size(99.96 * (1 << 20)).text, "100M");
    assert_string_equal(hp_span(340).text, "340us");
    assert_string_equal(hp_span(187 * HP_SECOND).text, "3m07s");
    assert_string_equal(hp_span(51 * 3600 * HP_SECOND).text, "2d03h");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ranks_share_cores_when_there_are_too_few_for_them),
        cmocka_unit_test(a_rank_is_idle_only_while_its_own_job_is_busy),
        cmocka_unit_test(a_share_is_of_the_time_between_samples_or_else_of_the_whole_life),
        cmocka_unit_test(of_a_thousand_hosts_the_troubled_come_first_and_the_rest_take_a_row_each),
        cmocka_unit_test(any_bytes_become_plain_text_and_plain_text_stays),
        cmocka_unit_test(figures_keep_to_their_columns),
    };

    return cmocka_run_group_tests(tests, make_cpu_folder, remove_cpu_folder);
}
