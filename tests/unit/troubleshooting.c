/* Whatever hproxy says of a failure can be looked up in the manual. */
#include "protocol/error.h"
#include "proxy/doctor/check.h"
#include "system/os.h"
#include "tests/unit/unit.h"

/* The caller frees. */
static char *read_page(const char *name)
{
    struct hp_buffer page = { 0 };

    assert_int_equal(hp_read_file(&page, HP_SOURCE_FOLDER "/docs/%s", name), 0);
    return hp_buffer_text(&page);
}

TEST(each_failure_has_a_heading_with_its_advice_below)
{
    char *page = read_page("troubleshooting.md");

    for (size_t i = 0; i < hp__code__descriptor.n_values; i++) {
        struct hp_error error = { .code = (Hp__Code)hp__code__descriptor.values[i].value };
        char *summary = hp_error_summarize(&error, "HOST");
        char *heading = hp_format("\n### %.*s\n", (int)strcspn(summary, ":"), summary);
        char *advice = hp_format("*%s*", hp_error_advice(&error));
        const char *section = strstr(page, heading), *next = section ? strstr(section + 1, "\n#") : NULL;
        const char *found = section ? strstr(section, advice) : NULL;
        if (!found || (next && found > next))
            fail_msg("docs/troubleshooting.md lacks %s under the heading%s", advice, heading);
        free(advice);
        free(heading);
        free(summary);
    }
    free(page);
}

TEST(each_of_doctors_checks_is_described)
{
    char *page = read_page("doctor.md");
    const char *table = strstr(page, "\n## The checks\n");

    assert_non_null(table);
    for (size_t i = 0; hp_check_at(i); i++) {
        char *name = hp_format("`%s`", hp_check_at(i)->name);
        if (!strstr(table, name))
            fail_msg("docs/doctor.md lacks %s", name);
        free(name);
    }
    free(page);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_failure_has_a_heading_with_its_advice_below),
        cmocka_unit_test(each_of_doctors_checks_is_described),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
