#include "protocol/settings.h"
#include "tests/unit/unit.h"

static int parse(struct hp_settings *settings, char *assignment)
{
    return hp_settings_parse(settings, &assignment, 1, &(struct hp_error){ 0 });
}

TEST(every_default_is_valid)
{
    struct hp_settings settings;
    struct hp_error error = { 0 };

    hp_settings_parse(&settings, NULL, 0, &error);
    assert_string_equal(error.why, "");
}

TEST(a_time_is_seconds_unless_it_has_a_unit)
{
    static const struct {
        char *assignment;
        hp_time milliseconds;
    } rows[] = {
        { "kill-grace=0", 0 },          { "kill-grace=30", 30000 },    { "kill-grace=1.5s", 1500 },
        { "kill-grace=200ms", 200 },    { "kill-grace=5m", 300000 },   { "kill-grace=2 min", 120000 },
        { "KILL_GRACE=12H", 43200000 }, { "kill-grace=1d", 86400000 },
    };
    struct hp_settings settings;

    for (size_t i = 0; i < HP_COUNT(rows); i++)
        if (parse(&settings, rows[i].assignment) < 0 ||
            settings.kill_grace != rows[i].milliseconds * HP_MILLISECOND)
            fail_msg("%s: misread", rows[i].assignment);
}

TEST(a_value_is_checked)
{
    static const struct {
        char *good, *bad;
    } rows[] = {
        { "fanout=2", "fanout=1" },
        { "fanout=1000000", "fanout=1000001" },
        { "fanout=3", "fanout=3x" },
        { "fanout=4", "fanout" },
        { "fanout=5", "fan=5" },
        { "verbose=0", "verbose=-0" },
        { "timeout=1", "timeout=-1" },
        { "timeout=1000", "timeout=1e3" },
        { "timeout=.5", "timeout=." },
        { "timeout=3650d", "timeout=3651d" },
        { "suspect-after=2", "suspect-after=1999ms" },
        { "port-range=1024-65535", "port-range=1023-2000" },
        { "port-range=2000", "port-range=2000-" },
        { "port-range=2000:2001", "port-range=2001-2000" },
        { "port-range=", "port-range=2000-65536" },
        { "bootstrap=Local", "bootstrap=rsh" },
        { "agent-path=", "runtime-dir=" },
        { "agent-path=/opt/agent", "agent-path=agent" },
        { "raise-limits=memlock, stack", "raise-limits=memlock,cpu" },
    };
    struct hp_settings settings;

    for (size_t i = 0; i < HP_COUNT(rows); i++) {
        if (parse(&settings, rows[i].good) < 0)
            fail_msg("%s: refused", rows[i].good);
        if (parse(&settings, rows[i].bad) == 0)
            fail_msg("%s: accepted", rows[i].bad);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_default_is_valid),
        cmocka_unit_test(a_time_is_seconds_unless_it_has_a_unit),
        cmocka_unit_test(a_value_is_checked),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
