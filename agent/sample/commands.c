#include "agent/sample/commands.h"

#include <glob.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/door.h"
#include "agent/sample/badge.h"
#include "agent/sample/process.h"
#include "agent/spawn/sweep.h"
#include "protocol/frame.h"
#include "system/os.h"

#define LAUNCHERS "mpiexec,mpiexec.*,mpirun,mpirun.*,orterun,prterun,prte"

/* Takes the next from a list of numbers in text; 0 at its end. */
static pid_t next_pid(char **list)
{
    return (pid_t)strtol(*list, list, 10);
}

bool hp_is_client(const Hp__Sample__Process *process)
{
    return strcmp(process->name, "hproxy") == 0 || strcmp(process->name, "hproxy-ssh") == 0;
}

static void add_family(Hp__Sample__Command *command, pid_t pid);

static void add_descendants(Hp__Sample__Command *command, pid_t parent)
{
    struct hp_buffer children = { 0 };

    hp_add_children(&children, parent);
    char *list = hp_buffer_text(&children);
    for (pid_t child; (child = next_pid(&list)) > 0;)
        add_family(command, child);
    hp_buffer_free(&children);
}

static void add_family(Hp__Sample__Command *command, pid_t pid)
{
    Hp__Sample__Process *process = hp_sample_process(pid);

    /* An agent that a command has started is no part of it. A launcher has a client for each other host. */
    if (!process || strcmp(process->name, "hproxy-agent") == 0 ||
        (command->is_launcher && hp_is_client(process))) {
        hp_message_free(process);
        return;
    }
    HP_APPEND(command, processes, process);
    add_descendants(command, pid);
}

static Hp__Sample__Command *command_new(pid_t holder)
{
    Hp__Sample__Command *command = hp_alloc(sizeof *command);

    hp__sample__command__init(command);
    command->holder = (uint32_t)holder;
    return command;
}

static bool only_looks(const struct hp_badge *badge)
{
    return hp_matches_any("hproxy-sample*,hproxy-kill*", badge->text);
}

static void add_shepherd(Hp__Sample *sample, pid_t shepherd)
{
    struct hp_badge badge, later;

    if (hp_badge_read(shepherd, &badge) < 0 || only_looks(&badge))
        return;
    Hp__Sample__Command *command = command_new(shepherd);
    command->id = hp_strdup(badge.id);
    command->text = hp_strdup(badge.text);
    command->began_at = badge.began_at;
    add_descendants(command, shepherd);
    /* It may have gone on to another command meanwhile. */
    if (command->n_processes > 0 && hp_badge_read(shepherd, &later) == 0 && later.began_at == badge.began_at)
        HP_APPEND(sample, commands, command);
    else
        hp_message_free(command);
}

/* Returns whether it has logged in anywhere. */
static bool add_agent(Hp__Sample *sample, pid_t agent)
{
    struct hp_buffer children = { 0 };
    bool logged_in = false;

    hp_add_children(&children, agent);
    char *list = hp_buffer_text(&children);
    for (pid_t child; (child = next_pid(&list)) > 0;) {
        if (child == getppid())
            continue;
        if (hp_process_is_named(child, "hproxy-shepherd"))
            add_shepherd(sample, child);
        else
            logged_in = true;
    }
    hp_buffer_free(&children);
    return logged_in;
}

static bool is_launcher(pid_t pid)
{
    struct hp_buffer name = { 0 };

    hp_read_file(&name, "/proc/%d/comm", pid);
    name.length -= name.length > 0;
    bool found = hp_matches_any(LAUNCHERS, hp_buffer_text(&name));
    hp_buffer_free(&name);
    return found;
}

/* Containers on one machine, and the hosts of `bootstrap = local`, see each other's processes. */
static bool is_on_this_host(pid_t pid)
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

static bool is_listed(const Hp__Sample *sample, pid_t pid)
{
    for (size_t i = 0; i < sample->n_commands; i++)
        for (size_t j = 0; j < sample->commands[i]->n_processes; j++)
            if (sample->commands[i]->processes[j]->pid == (uint32_t)pid)
                return true;
    return false;
}

static void add_launcher(Hp__Sample *sample, pid_t pid)
{
    Hp__Sample__Command *command = command_new(pid);

    command->is_launcher = true;
    add_family(command, pid);
    if (command->n_processes == 0) {
        hp_message_free(command);
        return;
    }
    command->text = hp_strdup(command->processes[0]->command_line);
    command->began_at = command->processes[0]->began_at;
    uint64_t identity = hp_hash(0, hp_host_name(), strlen(hp_host_name()));
    identity = hp_hash(identity, &command->began_at, sizeof command->began_at);
    command->id = hp_format("%" PRIx64 ".0", hp_hash(identity, &pid, sizeof pid));
    HP_APPEND(sample, commands, command);
}

/* A launcher starts the ranks of its own host by itself, so no shepherd knows them. */
static void add_launchers(Hp__Sample *sample)
{
    struct stat owner;
    glob_t folders;

    if (glob("/proc/[0-9]*", GLOB_NOSORT, NULL, &folders) != 0)
        return;
    for (size_t i = 0; i < folders.gl_pathc; i++) {
        pid_t pid = (pid_t)strtol(basename(folders.gl_pathv[i]), NULL, 10);
        if (stat(folders.gl_pathv[i], &owner) == 0 && owner.st_uid == geteuid() && is_launcher(pid) &&
            is_on_this_host(pid) && !is_listed(sample, pid) &&
            !is_launcher((pid_t)hp_process_status(pid, "PPid", 10, 0)))
            add_launcher(sample, pid);
    }
    globfree(&folders);
}

void hp_sample_commands(Hp__Sample *sample)
{
    const struct hp_rendezvous *rendezvous = hp_door_rendezvous();
    /* Retired agents count, and those of other jobs; but the hosts of `bootstrap = local` share a folder. */
    char *pattern = getenv("HPROXY_NODE") ? hp_format("%s.*", rendezvous->socket)
                                          : hp_format("%s/*.*", rendezvous->folder);
    bool logged_in = false;
    glob_t names;

    if (glob(pattern, 0, NULL, &names) == 0) {
        for (size_t i = 0; i < names.gl_pathc; i++) {
            pid_t agent = (pid_t)strtol(strrchr(names.gl_pathv[i], '.') + 1, NULL, 10);
            if (hp_process_is_named(agent, "hproxy-agent") && is_on_this_host(agent))
                logged_in |= add_agent(sample, agent);
        }
        globfree(&names);
    }
    if (logged_in)
        add_launchers(sample);
    free(pattern);
}
