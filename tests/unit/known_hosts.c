#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "agent/bootstrap/known_hosts.h"

#define HASHED_N1 "|1|Peat7krh3RbxKiCs8F9J26w18Kk=|Tv9fc9yD1FTBcDf86aCixTGVS+Q=" /* From ssh-keygen -H. */

static void a_field_covers_the_names_that_it_does_for_openssh(void **state)
{
    static const struct {
        const char *field, *name;
        bool want;
    } rows[] = {
        { "n1", "n1", true },
        { "n1", "n10", false },
        { "N1", "n1", true },
        { "a,n1,10.0.0.1", "10.0.0.1", true },
        { "*", "[n1]:2222", true },
        { "n?", "n7", true },
        { "n?", "n", false },
        { "n*,!n2", "n2", false },
        { "!n2,n*", "n3", true },
        { "!n2", "n3", false },
        { "[n1]:2222", "[n1]:2222", true },
        { "[n1]:2222", "n:2222", false },
        { "n[12]", "n1", false },
        { "n\\1", "n1", false },
        { HASHED_N1, "n1", true },
        { HASHED_N1, "n2", false },
        { HASHED_N1 "A", "n1", false },
        { "|1|short|short", "n1", false },
        { "|2|*", "n1", false },
    };

    (void)state;
    for (size_t i = 0; i < HP_COUNT(rows); i++)
        if (hp_known_hosts_match(rows[i].field, rows[i].name) != rows[i].want)
            fail_msg("%s against %s: want %d", rows[i].field, rows[i].name, rows[i].want);
}

int main(void)
{
    const struct CMUnitTest tests[] = { cmocka_unit_test(a_field_covers_the_names_that_it_does_for_openssh) };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
