#include "system/job.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "system/os.h"

static const struct scheduler {
    const char *name, *id;
    const char *element; /* Of an array job, where all elements have one id. */
    const char *witness; /* Must be set too, where the id's name is a common one. */
} schedulers[] = {
    { .name = "slurm", .id = "SLURM_JOB_ID" },
    { .name = "pbs", .id = "PBS_JOBID" },
    { .name = "lsf", .id = "LSB_JOBID", .element = "LSB_JOBINDEX" },
    { .name = "sge", .id = "JOB_ID", .element = "SGE_TASK_ID", .witness = "SGE_ROOT" },
    { .name = "oar", .id = "OAR_JOB_ID" },
};

static const char *const job_cgroups[] = {
    "*/slurm*/job_*", "*slurmstepd.scope/*", "*/pbs*/jobid/*",    "*/pbspro/*", "*/torque/*", "*/lsf/*/job.*",
    "*/UGE/*",        "*/oar/*_*",           "*/oar-u*-j*.slice",
};

static const char per_job[] = "SLURM_*,PBS_*,LSB_*,LSF_*,SGE_*,OAR_*,PE_HOSTFILE=*,JOB_ID=*,JOB_NAME=*,"
                              "NSLOTS=*,NHOSTS=*,TMPDIR=*";
static const char per_node[] = HP_STEP_VARIABLE
    "=*,SLURMD_NODENAME=*,SLURM_CPUS_ON_NODE=*,SLURM_GPUS_ON_NODE=*,SLURM_TOPOLOGY_*,CUDA_VISIBLE_DEVICES=*,"
    "ROCR_VISIBLE_DEVICES=*,GPU_DEVICE_ORDINAL=*,ZE_AFFINITY_MASK=*";
/* An MPI program that finds these takes itself for a task of srun's. */
static const char per_task[] = "SLURM_STEP*,SLURM_PROCID=*,SLURM_LOCALID=*,SLURM_NODEID=*,SLURM_GTIDS=*,"
                               "SLURM_TASK_PID=*,SLURM_SRUN_*,SLURM_CPU_BIND*,SLURM_PMI*";

char *hp_job_in_variables(char *const *variables, size_t count)
{
    for (const struct scheduler *at = schedulers; at < schedulers + HP_COUNT(schedulers); at++) {
        const char *id = hp_variable(variables, count, at->id);
        if (!id || !*id || (at->witness && !hp_variable(variables, count, at->witness)))
            continue;
        const char *element = at->element ? hp_variable(variables, count, at->element) : NULL;
        if (element && *element >= '1' && *element <= '9') /* Other jobs have 0, or "undefined". */
            return hp_format("%s.%s.%s", at->name, id, element);
        return hp_format("%s.%s", at->name, id);
    }
    return NULL;
}

char *hp_job_of_this_process(void)
{
    size_t count = 0;

    while (environ[count])
        count++;
    return hp_job_in_variables(environ, count);
}

static bool is_job_cgroup(const char *path)
{
    for (size_t i = 0; i < HP_COUNT(job_cgroups); i++)
        if (fnmatch(job_cgroups[i], path, 0) == 0)
            return true;
    return false;
}

char *hp_job_in_cgroups(const char *text)
{
    struct hp_strings lines = { 0 };
    char *job = NULL;

    hp_strings_split(&lines, text, "\n");
    for (size_t i = 0; i < lines.count; i++) {
        char *path = lines.at[i], *slash;
        /* What lies below a job's folder matches too, so climb to the last that does. */
        while (is_job_cgroup(path) && (slash = strrchr(path, '/'))) {
            char *below = job;
            job = below && hp_matches_any("step_[0-9]*", below) ? hp_format("%s/%s", slash + 1, below)
                                                                : hp_strdup(slash + 1);
            free(below);
            *slash = '\0';
        }
    }
    hp_strings_free(&lines);
    return job;
}

static bool was_started_in(pid_t pid, const char *job)
{
    struct hp_strings variables = hp_process_environment(pid);
    char *its_job = hp_job_in_variables(variables.at, variables.count);
    bool same = its_job && strcmp(its_job, job) == 0;

    free(its_job);
    hp_strings_free(&variables);
    return same;
}

pid_t hp_job_leader(void)
{
    char *job = hp_job_of_this_process();
    pid_t leader = getpid(), parent = getppid();

    /* A shepherd lives as long as its agent, which must not wait for its own end. */
    while (job && parent > 1 && was_started_in(parent, job) &&
           !hp_process_is_named(parent, "hproxy-shepherd")) {
        leader = parent;
        parent = (pid_t)hp_process_status(parent, "PPid", 10, 0);
    }
    free(job);
    return leader;
}

bool hp_job_variable_is_per_node(const char *variable)
{
    return hp_matches_any(per_node, variable);
}

bool hp_job_variable_is_per_task(const char *variable)
{
    return hp_matches_any(per_task, variable);
}

void hp_job_add_variables(struct hp_strings *variables)
{
    char *job = hp_job_of_this_process();

    for (char **at = environ; job && *at; at++)
        if (hp_job_variable_is_per_node(*at) ||
            (hp_matches_any(per_job, *at) && !hp_job_variable_is_per_task(*at)))
            hp_strings_add(variables, *at);
    free(job);
}
