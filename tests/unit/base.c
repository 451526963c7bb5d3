#include <stdio.h>
#include <unistd.h>

#include "protocol/base/text.h"
#include "protocol/base/timer.h"
#include "tests/unit/unit.h"

TEST(a_buffer_is_a_queue_of_bounded_size)
{
    enum { MOST_QUEUED = 5000 };
    struct hp_buffer buffer = { 0 };
    uint64_t added = 0, dropped = 0;
    unsigned seed = 1;

    for (int round = 0; round < 5000; round++) {
        size_t length = random_below(&seed, MOST_QUEUED - buffer.length + 1);
        uint8_t *room = hp_buffer_reserve(&buffer, length);
        for (size_t i = 0; i < length; i++)
            room[i] = byte_at(added++);
        buffer.length += length;

        length = random_below(&seed, buffer.length + 1);
        for (size_t i = 0; i < length; i++)
            if (buffer.bytes[i] != byte_at(dropped++))
                fail_msg("round %d: wrong byte", round);
        hp_buffer_drop(&buffer, length);
    }
    assert_in_range(buffer.capacity, 1, 5 * MOST_QUEUED);
    hp_buffer_free(&buffer);
}

struct alarm {
    struct hp_timer timer;
    hp_time due;
};

static void ring(void *item)
{
    struct alarm *alarm = item;

    assert_int_equal(alarm->timer.timers->now, alarm->due);
    alarm->due = HP_NEVER;
}

TEST(a_timer_fires_once_at_the_earliest_time_asked)
{
    struct hp_timers timers = { 0 };
    struct alarm alarms[50];
    unsigned seed = 1;

    for (size_t i = 0; i < HP_COUNT(alarms); i++)
        alarms[i] = (struct alarm){ { .timers = &timers, .callback = ring, .item = &alarms[i] }, HP_NEVER };
    for (; timers.now < 20000; timers.now++) {
        struct alarm *alarm = &alarms[random_below(&seed, HP_COUNT(alarms))];
        hp_time at = timers.now + (hp_time)random_below(&seed, 200);
        if (random_below(&seed, 4) == 0) {
            hp_timer_cancel(&alarm->timer);
            alarm->due = HP_NEVER;
        } else {
            hp_timer_by(&alarm->timer, at);
            alarm->due = HP_MIN(alarm->due, at);
        }
        hp_timers_fire(&timers);
        for (size_t i = 0; i < HP_COUNT(alarms); i++)
            assert_true(alarms[i].due > timers.now);
    }
    hp_timers_free(&timers);
}

static void sign(void *item)
{
    check_expected_ptr(item);
}

TEST(timers_due_together_fire_in_the_order_set)
{
    struct hp_timers timers = { 0 };
    struct hp_timer each[20];

    for (size_t i = 0; i < HP_COUNT(each); i++) {
        each[i] = (struct hp_timer){ .timers = &timers, .callback = sign, .item = &each[i] };
        hp_timer_soon(&each[i]);
        expect_value(sign, item, &each[i]);
    }
    hp_timers_fire(&timers);
    hp_timers_free(&timers);
}

static void expect_read_back(const char *shell, const char *word)
{
    struct hp_buffer inner = { 0 }, outer = { 0 };
    char got[100] = "";

    hp_buffer_add_text(&inner, "printf %s ");
    hp_quote(&inner, word);
    hp_buffer_add_text(&outer, shell);
    hp_buffer_add_text(&outer, " -c ");
    hp_quote(&outer, hp_buffer_text(&inner));
    FILE *output = popen(hp_buffer_text(&outer), "r"); /* NOLINT(cert-env33-c): the shell is the point */
    assert_non_null(output);
    size_t length = fread(got, 1, sizeof got - 1, output);
    if (pclose(output) != 0 || length != strlen(word) || strcmp(got, word) != 0)
        fail_msg("%s read <%s> as <%s>", shell, word, got);
    hp_buffer_free(&inner);
    hp_buffer_free(&outer);
}

static void expect_all_read_back(const char *shell)
{
    static const char *const words[] = {
        "",
        "plain",
        "two  words",
        "it's",
        "''",
        "\"$HOME\"",
        "`id`",
        "a!b !!",
        "back\\slash\\",
        "\\'",
        "* ~ {a,b} #;&|<>",
    };

    for (size_t i = 0; i < HP_COUNT(words); i++)
        expect_read_back(shell, words[i]);
}

TEST(sh_reads_a_quoted_word_back)
{
    expect_all_read_back("sh");
}

TEST(tcsh_reads_a_quoted_word_back)
{
    if (access("/bin/tcsh", X_OK) != 0)
        skip();
    expect_all_read_back("/bin/tcsh -f");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_buffer_is_a_queue_of_bounded_size),
        cmocka_unit_test(a_timer_fires_once_at_the_earliest_time_asked),
        cmocka_unit_test(timers_due_together_fire_in_the_order_set),
        cmocka_unit_test(sh_reads_a_quoted_word_back),
        cmocka_unit_test(tcsh_reads_a_quoted_word_back),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
