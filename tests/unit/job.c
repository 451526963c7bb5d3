#include <stdio.h>

#include "system/job.h"
#include "tests/unit/unit.h"

static void expect_job(const char *given, char *got, const char *wanted)
{
    if (strcmp(got ? got : "none", wanted) != 0)
        fail_msg("%s: got %s, want %s", given, got ? got : "none", wanted);
    free(got);
}

TEST(each_schedulers_variables_name_its_job)
{
    static const struct {
        const char *variables, *job;
    } rows[] = {
        { "PBS_JOBID=9 SLURM_JOB_ID=42", "slurm.42" },
        { "SLURM_JOB_ID= PBS_JOBID=7[2].server", "pbs.7[2].server" },
        { "LSB_JOBID=7 LSB_JOBINDEX=0", "lsf.7" },
        { "LSB_JOBID=7 LSB_JOBINDEX=12", "lsf.7.12" },
        { "SGE_ROOT=/sge JOB_ID=7 SGE_TASK_ID=undefined", "sge.7" },
        { "SGE_ROOT=/sge JOB_ID=7 SGE_TASK_ID=3", "sge.7.3" },
        { "OAR_JOB_ID=7", "oar.7" },
        { "JOB_ID=7", "none" },
        { "SGE_ROOT=/sge SLURM_CONF=/etc/slurm.conf", "none" },
    };

    for (size_t i = 0; i < HP_COUNT(rows); i++) {
        struct hp_strings variables = { 0 };
        hp_strings_split(&variables, rows[i].variables, " ");
        expect_job(rows[i].variables, hp_job_in_variables(variables.at, variables.count), rows[i].job);
        hp_strings_free(&variables);
    }
}

static const struct {
    const char *line, *job;
} cgroups[] = {
    { "4:cpuset:/slurm/uid_1000/job_42", "job_42" },
    { "0::/system.slice/slurmstepd.scope/job_42", "job_42" },
    { "3:memory:/pbs_jobs.service/jobid/7.server", "7.server" },
    { "3:cpuset:/torque/7[2].server", "7[2].server" },
    { "3:memory:/lsf/cluster/job.7.811.1700000000", "job.7.811.1700000000" },
    { "3:cpuset:/UGE/7.1", "7.1" },
    { "3:cpuset:/oar/alice_7", "alice_7" },
    { "0::/user.slice/user-1000.slice/session-7.scope", "none" },
    { "0::/system.slice/slurmd.service", "none" },
    { "0::/", "none" },
};

TEST(a_cgroup_names_its_job_at_any_depth_and_on_any_line)
{
    static const char *const below[] = { "", "/step_batch", "/step_extern/user/task_0" };
    static const char *const others[] = { "", "9:pids:/\n", "1:name=systemd:/system.slice/sshd.service\n" };
    unsigned seed = 1;
    char text[256];

    for (size_t round = 0; round < 1000; round++) {
        size_t row = random_below(&seed, HP_COUNT(cgroups));
        const char *before = others[random_below(&seed, HP_COUNT(others))];
        const char *tail = below[random_below(&seed, HP_COUNT(below))];
        snprintf(text, sizeof text, "%s%s%s\n%s", before, cgroups[row].line, tail,
                 others[random_below(&seed, HP_COUNT(others))]);
        expect_job(text, hp_job_in_cgroups(text), cgroups[row].job);
    }
}

TEST(a_step_of_sruns_counts_as_a_job_of_its_own)
{
    static const char text[] = "5:memory:/slurm/uid_1000/job_42/step_7/task_0\n"
                               "0::/system.slice/slurmstepd.scope/job_42/step_7/user/task_0\n";

    expect_job(text, hp_job_in_cgroups(text), "job_42/step_7");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_schedulers_variables_name_its_job),
        cmocka_unit_test(a_cgroup_names_its_job_at_any_depth_and_on_any_line),
        cmocka_unit_test(a_step_of_sruns_counts_as_a_job_of_its_own),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
