#include <stdlib.h>
#include <string.h>

#include "protocol/frame.h"
#include "protocol/trace/recorder.h"
#include "proxy/trace/document.h"
#include "proxy/trace/words.h"
#include "tests/unit/unit.h"

TEST(levels_are_a_number_or_a_list)
{
    static const struct {
        const char *text, *levels; /* Of call, ssh, link, tree and command. */
    } rows[] = {
        { "0", "00000" },
        { "2", "22222" },
        { "99999999999999999999", "33333" },
        { "ssh=3,tree=1", "03010" },
        { "SSH=0, 2", "20222" },
        { "1 command=3", "11113" },
        { "", NULL },
        { "ssh", NULL },
        { "ssh=", NULL },
        { "=1", NULL },
        { "ss=1", NULL },
        { "-1", NULL },
    };

    for (size_t i = 0; i < HP_COUNT(rows); i++) {
        uint32_t levels = 0;
        char shown[HP_SUBSYSTEMS + 1] = "00000";
        bool good = hp_levels_parse(rows[i].text, &levels);
        for (Hp__Subsystem subsystem = 0; subsystem < (Hp__Subsystem)HP_SUBSYSTEMS; subsystem++)
            for (uint32_t level = 1; hp_levels_show(levels, (struct hp_topic){ subsystem, level }); level++)
                shown[subsystem]++;
        if (good != (rows[i].levels != NULL) || (good && strcmp(shown, rows[i].levels) != 0))
            fail_msg("\"%s\": got %s", rows[i].text, good ? shown : "a refusal");
    }
}

TEST(a_command_is_known_by_its_program_alone)
{
    static const struct {
        char *command;
        const char *name;
    } rows[] = {
        { "  /usr/bin/mysql -psecret", "mysql" },
        { "cd /secret;make", "cd" },
        { "./a.out>secret", "a.out" },
        { "A=secret b", "shell-script" },
        { "$secret", "shell-script" },
        { "a\"secret\"", "shell-script" },
        { "/secret/ x", "shell-script" },
        { "", "shell-script" },
    };

    for (size_t i = 0; i < HP_COUNT(rows); i++) {
        char *name = hp_program_words(&(struct hp_strings){ (char *[]){ rows[i].command, NULL }, 1 }, false);
        assert_string_equal(name, rows[i].name);
        free(name);
    }
}

TEST(the_recorder_keeps_the_latest_in_order_within_its_size)
{
    struct hp_recorder recorder = { 0 };
    unsigned seed = 1;
    uint64_t count = 30000;
    char text[200];

    for (uint64_t launch = 1; launch <= count; launch++) {
        Hp__Event event = HP__EVENT__INIT;
        snprintf(event.text = text, sizeof text, "%*s", (int)random_below(&seed, sizeof text), "");
        event.launch = launch;
        hp_recorder_add(&recorder, launch % 2 ? 7 : 0, &event);
        assert_true(recorder.older.length + recorder.newer.length <= HP_RECORDER_SIZE);
    }
    for (size_t latest = 1; latest < 1000; latest += 1 + random_below(&seed, 100)) {
        Hp__Query query = hp_recorder_query(&recorder, 0, latest);
        Hp__Trace *trace = hp_trace_new();
        hp_recorder_find(&recorder, 0, &query, trace);
        assert_int_equal(trace->n_events, latest);
        for (size_t i = 0; i < latest; i++) /* None of the other seat's. */
            assert_int_equal(trace->events[i]->launch, count - 2 * (latest - 1 - i));
        hp_message_free(trace);
    }
    hp_recorder_free(&recorder);
}

TEST(a_straggler_is_far_behind_most_and_not_merely_last)
{
    static const struct {
        hp_time wait, login, run; /* Milliseconds. */
        const char *held_by;
    } rows[] = {
        { 0, 40, 60000, "" },        { 0, 45, 61000, "" },     { 0, 90, 100000, "" }, { 9000, 40, 60000, "" },
        { 0, 900, 60000, "log in" }, { 0, 40, 200000, "run" }, { 0, 41, 10, "" },
    };
    Hp__Trace *trace = hp_trace_new();

    for (size_t i = 0; i < HP_COUNT(rows); i++) {
        hp_time phases[HP_PHASES] = { [HP__PHASE__IN_WAIT] = rows[i].wait * 1000,
                                      [HP__PHASE__IN_LOGIN] = rows[i].login * 1000,
                                      [HP__PHASE__IN_RUN] = rows[i].run * 1000 };
        Hp__Summary summary = HP__SUMMARY__INIT;
        Hp__Event event = HP__EVENT__INIT;
        summary.phases = phases;
        summary.n_phases = HP_PHASES;
        event.summary = &summary;
        event.launch = 1;
        hp_trace_take(trace, hp_message_copy(&event));
    }
    json_t *document = hp_document_of(trace);
    for (size_t i = 0; i < HP_COUNT(rows); i++) {
        const json_t *command = json_array_get(json_object_get(document, "commands"), i);
        assert_string_equal(hp_text_at(json_object_get(command, "straggler"), "phase"), rows[i].held_by);
    }
    json_decref(document);
    hp_message_free(trace);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(levels_are_a_number_or_a_list),
        cmocka_unit_test(a_command_is_known_by_its_program_alone),
        cmocka_unit_test(the_recorder_keeps_the_latest_in_order_within_its_size),
        cmocka_unit_test(a_straggler_is_far_behind_most_and_not_merely_last),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
