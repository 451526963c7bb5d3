#include "agent/task.h"

#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "agent/child.h"
#include "agent/copy/tasks.h"
#include "agent/fabric/tasks.h"
#include "agent/launch/task.h"
#include "agent/place/summary.h"
#include "agent/sample/tasks.h"
#include "system/os.h"

static const struct hp_task tasks[] = {
    { "copy", hp_copy_main },     { "unmark", hp_unmark_main }, { "gather", hp_gather_main },
    { "launch", hp_launch_main }, { "topo", hp_topology_main }, { "sample", hp_sample_main },
    { "kill", hp_kill_main },     { "fabric", hp_fabric_main }, { "echo", hp_echo_main },
};

static struct rlimit core_limit; /* The command's. */

const struct hp_task *hp_task_find(const char *name)
{
    for (size_t i = 0; i < HP_COUNT(tasks); i++)
        if (strcmp(tasks[i].name, name) == 0)
            return &tasks[i];
    return NULL;
}

void hp_task_run(const struct hp_task *task, char **argv, char **environment)
{
    char title[16];

    snprintf(title, sizeof title, "hproxy-%s", task->name);
    hp_title_set(title);
    hp_close_from(STDERR_FILENO + 1);
    getrlimit(RLIMIT_CORE, &core_limit);
    setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, core_limit.rlim_max });
    environ = environment;
    int status = task->main(argv);
    _exit(fflush(stdout) == 0 ? status : 1);
}

void hp_task_allow_cores(void)
{
    setrlimit(RLIMIT_CORE, &core_limit);
}
