#include "agent/place/binding.h"

#include <sched.h>

#include "tests/unit/unit.h"

/* As when a CPU leaves the job's cpuset between placing and starting. The kernel accepts a set that is partly
 * there. */
TEST(a_cpu_that_the_kernel_drops_is_named)
{
    uint32_t cpus[] = { (uint32_t)sched_getcpu(), 8191 };
    Hp__Binding binding = HP__BINDING__INIT;

    for (size_t first = 0; first < HP_COUNT(cpus); first++) {
        struct hp_error error = { 0 };
        binding.cpus = cpus + first;
        binding.n_cpus = HP_COUNT(cpus) - first;
        assert_int_equal(hp_bind_cpus(&binding, &error), -1);
        assert_non_null(strstr(error.why, "OS CPU 8191"));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = { cmocka_unit_test(a_cpu_that_the_kernel_drops_is_named) };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
