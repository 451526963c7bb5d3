/* A scheduler's allocation, from the variables that it gives a job. */
#include <stdlib.h>
#include <string.h>

#include "proxy/hosts/private.h"

typedef int reader(struct hp_hosts *hosts, const char *value, struct hp_error *error);

static const char *variable(const char *name)
{
    const char *value = getenv(name);

    return value && *value ? value : NULL;
}

static int read_list(struct hp_hosts *hosts, const char *list, struct hp_error *error)
{
    return hp_list_expand(hosts, list, 1, error);
}

/* Reads SLOTS or SLOTS(xHOSTS). */
static int read_slurm_run(char *run, size_t *slots, size_t *hosts, struct hp_error *error)
{
    char *times = strstr(run, "(x"), *last = strchr(run, '\0') - 1;

    *hosts = 1;
    if (!times || *last != ')')
        return hp_slots_parse(run, slots, error);
    *times = *last = '\0';
    return hp_slots_parse(run, slots, error) < 0 ? -1 : hp_slots_parse(times + 2, hosts, error);
}

/* Slurm sometimes gives more counts than hosts. */
static int read_slurm_slots(struct hp_hosts *hosts, const char *name, struct hp_error *error)
{
    struct hp_strings runs = { 0 };
    size_t given = 0, slots, repeats;

    hp_strings_split(&runs, getenv(name), ", ");
    for (size_t i = 0; i < runs.count && read_slurm_run(runs.at[i], &slots, &repeats, error) == 0; i++)
        for (; repeats > 0 && given < hosts->names.count; repeats--)
            hosts->slots[given++] = slots;
    hp_strings_free(&runs);
    if (given < hosts->names.count)
        hp_fail(error, HP__CODE__USAGE, "it has counts for %zu of the %zu hosts; unset it, or list the hosts",
                given, hosts->names.count);
    return hp_hosts_conclude(hosts, error, "%s", name);
}

#define SLURM_INTERACTIVE_STEP "4294967290,-6" /* The second since 26.05. */

static int read_slurm(struct hp_hosts *hosts, const char *list, struct hp_error *error)
{
    const char *step = variable("SLURM_STEP_NODELIST"), *step_id = variable("SLURM_STEP_ID");
    /* srun sets them for its own hosts, but not when it starts salloc's shell. */
    bool tasks_are_the_jobs =
        !step || strcmp(step, list) == 0 || (step_id && hp_matches_any(SLURM_INTERACTIVE_STEP, step_id));

    if (read_list(hosts, list, error) < 0)
        return -1;
    if (tasks_are_the_jobs && variable("SLURM_TASKS_PER_NODE"))
        return read_slurm_slots(hosts, "SLURM_TASKS_PER_NODE", error);
    if (variable("SLURM_JOB_CPUS_PER_NODE"))
        return read_slurm_slots(hosts, "SLURM_JOB_CPUS_PER_NODE", error);
    return 0;
}

static int read_slurm_component(struct hp_hosts *hosts, const char *list, struct hp_error *error)
{
    static const char tasks[] = "SLURM_TASKS_PER_NODE_HET_GROUP_0";

    if (read_list(hosts, list, error) < 0)
        return -1;
    return variable(tasks) ? read_slurm_slots(hosts, tasks, error) : 0;
}

static int read_words(struct hp_hosts *hosts, const char *text, const char *separators, bool has_slots,
                      struct hp_error *error)
{
    struct hp_strings words = { 0 };

    hp_strings_split(&words, text, separators);
    for (size_t i = 0; i < words.count && error->code == HP__CODE__NONE; i++) {
        char **name = &words.at[i];
        size_t slots = 1;
        if (has_slots && ++i == words.count)
            hp_fail(error, HP__CODE__USAGE, "\"%.60s\" has no number of slots after it", *name);
        else if (hp_name_parse(name, &slots, error) == 0 &&
                 (!has_slots || hp_slots_parse(words.at[i], &slots, error) == 0))
            hp_hosts_take_line(hosts, hp_strdup(*name), slots, error);
    }
    hp_strings_free(&words);
    return error->code == HP__CODE__NONE ? 0 : -1;
}

static int read_pairs(struct hp_hosts *hosts, const char *text, struct hp_error *error)
{
    return read_words(hosts, text, " \t\n", true, error);
}

/* The separators are those that GASNet takes. */
static int read_names(struct hp_hosts *hosts, const char *text, struct hp_error *error)
{
    return read_words(hosts, text, " \t\r\n,/;:", false, error);
}

/* The first that is set counts. Slurm leads, since some sites have it set PBS's variables too. */
static const struct {
    const char *variable;
    reader *read;
} sources[] = {
    { "SLURM_JOB_NODELIST", read_slurm },
    { "SLURM_NODELIST", read_slurm },
    { "SLURM_JOB_NODELIST_HET_GROUP_0", read_slurm_component },
    { "PBS_NODEFILE", hp_node_file_read },
    { "LSB_MCPU_HOSTS", read_pairs },
    { "LSB_DJOB_HOSTFILE", hp_node_file_read },
    { "LSB_HOSTS", read_names },
    { "PE_HOSTFILE", hp_node_file_read },
    { "OAR_NODEFILE", hp_node_file_read },
    { "OAR_NODE_FILE", hp_node_file_read },
    { "OAR_FILE_NODES", hp_node_file_read },
    { "SSS_HOSTLIST", read_names },
};

bool hp_hosts_have_job(void)
{
    for (size_t i = 0; i < HP_COUNT(sources); i++)
        if (variable(sources[i].variable))
            return true;
    return false;
}

int hp_hosts_read_job(struct hp_hosts *hosts, struct hp_error *error)
{
    for (size_t i = 0; i < HP_COUNT(sources); i++) {
        const char *value = variable(sources[i].variable);
        if (!value)
            continue;
        if (sources[i].read(hosts, value, error) == 0 && hosts->names.count == 0)
            hp_fail(error, HP__CODE__USAGE, "it names no host");
        return hp_hosts_conclude(hosts, error, "%s", sources[i].variable);
    }
    return hp_fail(error, HP__CODE__USAGE,
                   "this is not inside a job of Slurm, PBS, LSF, Grid Engine or OAR; give a list of hosts or "
                   "@FILE");
}
