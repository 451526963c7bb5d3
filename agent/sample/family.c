#include "agent/sample/family.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "agent/sample/process.h"
#include "agent/spawn/sweep.h"
#include "protocol/frame.h"
#include "system/os.h"

static bool is_client(const Hp__Sample__Process *process)
{
    return strcmp(process->name, "hproxy") == 0 || strcmp(process->name, "hproxy-ssh") == 0;
}

void hp_family_add_below(Hp__Sample__Command *command, pid_t parent)
{
    struct hp_pids children = { 0 };

    hp_pids_add_children(&children, parent);
    for (size_t i = 0; i < children.count; i++)
        hp_family_add(command, children.at[i]);
    free(children.at);
}

void hp_family_add(Hp__Sample__Command *command, pid_t pid)
{
    Hp__Sample__Process *process = hp_sample_process(pid);

    /* An agent that a command has started is no part of it. A launcher has a client for each other host. */
    if (!process || strcmp(process->name, "hproxy-agent") == 0 ||
        (command->is_launcher && is_client(process))) {
        hp_message_free(process);
        return;
    }
    HP_APPEND(command, processes, process);
    hp_family_add_below(command, pid);
}

Hp__Sample__Command *hp_family_new(pid_t holder)
{
    Hp__Sample__Command *command = hp_alloc(sizeof *command);

    hp__sample__command__init(command);
    command->holder = (uint32_t)holder;
    return command;
}

bool hp_is_on_this_host(pid_t pid)
{
    struct hp_strings environment = hp_process_environment(pid);
    const char *its_node = hp_variable(environment.at, environment.count, "HPROXY_NODE");
    const char *node = getenv("HPROXY_NODE");
    char *path = hp_format("/proc/%d/ns/uts", pid);
    struct stat its, ours;

    bool here = stat(path, &its) == 0 && stat("/proc/self/ns/uts", &ours) == 0 && its.st_ino == ours.st_ino &&
                strcmp(its_node ? its_node : "", node ? node : "") == 0;
    free(path);
    hp_strings_free(&environment);
    return here;
}
