#include "agent/sample/process.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "agent/sample/badge.h"
#include "system/os.h"

/* Of /proc/PID/stat, numbered as in proc(5). */
enum field {
    PARENT = 4,
    USER_TIME = 14,
    SYSTEM_TIME,
    CHILDREN_USER_TIME,
    CHILDREN_SYSTEM_TIME,
    THREADS = 20,
    START_TIME = 22,
    FIELDS
};

hp_time hp_from_ticks(int64_t ticks)
{
    return ticks * (HP_SECOND / sysconf(_SC_CLK_TCK));
}

static Hp__Sample__Process *parse_stat(pid_t pid, char *text)
{
    char *name = strchr(text, '('), *rest = strrchr(text, ')'); /* A name may hold anything. */
    int64_t fields[FIELDS];

    if (!name || !rest || strlen(rest) < 3)
        return NULL;
    Hp__Sample__Process *process = hp_alloc(sizeof *process);
    hp__sample__process__init(process);
    process->pid = (uint32_t)pid;
    process->name = hp_strndup(name + 1, (size_t)(rest - name - 1));
    process->state = (uint8_t)rest[2];
    rest += 3;
    for (size_t i = PARENT; i < FIELDS; i++)
        fields[i] = strtoll(rest, &rest, 10);
    process->parent = (uint32_t)fields[PARENT];
    process->cpu_time = hp_from_ticks(fields[USER_TIME] + fields[SYSTEM_TIME]);
    process->reaped_cpu_time = hp_from_ticks(fields[CHILDREN_USER_TIME] + fields[CHILDREN_SYSTEM_TIME]);
    process->threads = (uint32_t)fields[THREADS];
    process->began_at = hp_from_ticks(fields[START_TIME]);
    process->rank = -1;
    return process;
}

static char *command_line_of(pid_t pid)
{
    struct hp_buffer words = { 0 };

    hp_read_file(&words, "/proc/%d/cmdline", pid);
    words.length = HP_MIN(words.length, HP_LONGEST_COMMAND_LINE);
    while (words.length > 0 && words.bytes[words.length - 1] == '\0')
        words.length--;
    for (size_t i = 0; i < words.length; i++)
        if (words.bytes[i] == '\0')
            words.bytes[i] = ' ';
    return hp_buffer_text(&words);
}

static const char *first_variable(const struct hp_strings *environment, const char *const *names)
{
    const char *value = NULL;

    while (*names && !value)
        value = hp_variable(environment->at, environment->count, *names++);
    return value;
}

static int32_t rank_in(const struct hp_strings *environment)
{
    static const char *const names[] = { "OMPI_COMM_WORLD_RANK", "PMI_RANK", "HPROXY_RANK", "PMIX_RANK",
                                         NULL };
    const char *value = first_variable(environment, names);
    char *rest;

    if (!value || !isdigit((unsigned char)*value))
        return -1;
    long long rank = strtoll(value, &rest, 10);
    return *rest || rank > INT32_MAX ? -1 : (int32_t)rank;
}

static uint64_t job_in(const struct hp_strings *environment)
{
    const char *name =
        first_variable(environment, (const char *[]){ "PMIX_NAMESPACE", "I_MPI_HYDRA_UUID", NULL });

    /* Every launch of ours has this one, only to keep Open MPI from starting. */
    return name && strcmp(name, "hproxy") != 0 ? hp_hash(0, name, strlen(name)) : 0;
}

static void describe(Hp__Sample__Process *process)
{
    pid_t pid = (pid_t)process->pid;
    struct hp_strings environment = hp_process_environment(pid);
    struct hp_buffer status = { 0 };

    process->command_line = command_line_of(pid);
    process->rank = rank_in(&environment);
    process->job = job_in(&environment);
    hp_read_file(&status, "/proc/%d/status", pid);
    const char *text = hp_buffer_text(&status), *cpus = hp_after_label(text, "\nCpus_allowed_list:\t");
    process->cpus = hp_strndup(cpus, strcspn(cpus, "\n"));
    process->memory = strtoull(hp_after_label(text, "\nVmRSS:"), NULL, 10) << 10;
    hp_buffer_free(&status);
    hp_strings_free(&environment);
}

Hp__Sample__Process *hp_sample_process(pid_t pid)
{
    struct hp_buffer stat = { 0 };

    hp_read_file(&stat, "/proc/%d/stat", pid);
    Hp__Sample__Process *process = parse_stat(pid, hp_buffer_text(&stat));
    if (process)
        describe(process);
    hp_buffer_free(&stat);
    return process;
}
