#include "agent/sample/commands.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "agent/door.h"
#include "agent/sample/badge.h"
#include "agent/sample/family.h"
#include "agent/sample/launchers.h"
#include "agent/sample/process.h"
#include "agent/spawn/sweep.h"
#include "protocol/frame.h"
#include "system/os.h"

static void add_shepherd(Hp__Sample *sample, pid_t shepherd)
{
    struct hp_badge badge, later;

    if (hp_badge_read(shepherd, &badge) < 0 || hp_after(badge.id, "0@"))
        return;
    Hp__Sample__Command *command = hp_family_new(shepherd);
    command->id = hp_strdup(badge.id);
    command->text = hp_strdup(badge.text);
    command->began_at = badge.began_at;
    hp_family_add_below(command, shepherd);
    /* It may have gone on to another command meanwhile. */
    if (command->n_processes > 0 && hp_badge_read(shepherd, &later) == 0 && later.began_at == badge.began_at)
        HP_APPEND(sample, commands, command);
    else
        hp_message_free(command);
}

/* Returns whether it has logged in anywhere. */
static bool add_agent(Hp__Sample *sample, pid_t agent)
{
    struct hp_pids children = { 0 };
    bool logged_in = false;

    hp_pids_add_children(&children, agent);
    for (size_t i = 0; i < children.count; i++) {
        if (children.at[i] == getppid())
            continue;
        if (hp_process_is_named(children.at[i], "hproxy-shepherd"))
            add_shepherd(sample, children.at[i]);
        else
            logged_in = true;
    }
    free(children.at);
    return logged_in;
}

void hp_sample_commands(Hp__Sample *sample)
{
    struct hp_agent_sockets agents = hp_agent_sockets_list(hp_door_rendezvous()),
                            origins = { .at = agents.at };

    for (size_t i = 0; i < agents.count; i++) {
        pid_t pid = agents.at[i].pid;
        if (hp_process_is_named(pid, "hproxy-agent") && hp_is_on_this_host(pid) && add_agent(sample, pid))
            origins.at[origins.count++] = agents.at[i];
    }
    if (origins.count > 0)
        hp_sample_launchers(sample, &origins);
    free(agents.at);
}
