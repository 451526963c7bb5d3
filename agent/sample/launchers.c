#include "agent/sample/launchers.h"

#include <glob.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/sample/family.h"
#include "agent/sample/process.h"
#include "system/os.h"
#include "system/talk.h"

#define LAUNCHERS "mpiexec,mpiexec.*,mpirun,mpirun.*,orterun,prterun,prte"

static bool is_launcher(pid_t pid)
{
    struct hp_buffer name = { 0 };

    hp_read_file(&name, "/proc/%d/comm", pid);
    name.length -= name.length > 0;
    bool found = hp_matches_any(LAUNCHERS, hp_buffer_text(&name));
    hp_buffer_free(&name);
    return found;
}

static bool includes(const Hp__Sample__Command *command, uint32_t pid)
{
    for (size_t i = 0; i < command->n_processes; i++)
        if (command->processes[i]->pid == pid)
            return true;
    return false;
}

static bool is_listed(const Hp__Sample *sample, pid_t pid)
{
    for (size_t i = 0; i < sample->n_commands; i++)
        if (includes(sample->commands[i], (uint32_t)pid))
            return true;
    return false;
}

struct trees {
    Hp__Status **at;
    size_t count;
};

/* That of the daemons which it has started, if an origin here is running them; else one of its own. */
static char *id_of(const Hp__Sample__Command *launcher, const struct trees *trees)
{
    for (Hp__Status *const *tree = trees->at; tree < trees->at + trees->count; tree++)
        for (size_t i = 0; i < HP_MIN((*tree)->n_launchers, (*tree)->n_launches); i++)
            if (includes(launcher, (*tree)->launchers[i]))
                return hp_format("%" PRIu64 "@%s:%" PRIu32, (*tree)->launches[i], (*tree)->host,
                                 (*tree)->pid);
    return hp_format("mpirun@%s:%" PRIu32, hp_host_name(), launcher->holder);
}

static void add_launcher(Hp__Sample *sample, pid_t pid, const struct trees *trees)
{
    Hp__Sample__Command *command = hp_family_new(pid);

    command->is_launcher = true;
    hp_family_add(command, pid);
    if (command->n_processes == 0) {
        hp_message_free(command);
        return;
    }
    command->id = id_of(command, trees);
    command->text = hp_strdup(command->processes[0]->command_line);
    command->began_at = command->processes[0]->began_at;
    HP_APPEND(sample, commands, command);
}

static void add_launchers(Hp__Sample *sample, const struct trees *trees)
{
    struct stat owner;
    glob_t folders;

    if (glob("/proc/[0-9]*", GLOB_NOSORT, NULL, &folders) != 0)
        return;
    for (size_t i = 0; i < folders.gl_pathc; i++) {
        pid_t pid = (pid_t)strtol(basename(folders.gl_pathv[i]), NULL, 10);
        if (stat(folders.gl_pathv[i], &owner) == 0 && owner.st_uid == geteuid() && is_launcher(pid) &&
            hp_is_on_this_host(pid) && !is_listed(sample, pid) &&
            !is_launcher((pid_t)hp_process_status(pid, "PPid", 10, 0)))
            add_launcher(sample, pid, trees);
    }
    globfree(&folders);
}

/* NULL if the agent does not answer, as when it is stopped. */
static Hp__Status *ask_for_tree(const char *socket)
{
    static const struct timeval answers_within = { .tv_usec = 250 * HP_MILLISECOND };
    struct hp_talk agent = { .fd = hp_agent_socket_connect(socket) };
    Hp__Request request = HP__REQUEST__INIT;

    request.kind = HP__REQUEST__KIND__STATUS;
    request.patience = HP_SECOND;
    setsockopt(agent.fd, SOL_SOCKET, SO_RCVTIMEO, &answers_within, sizeof answers_within);
    bool asked = agent.fd >= 0 && hp_talk_send(agent.fd, HP_MESSAGE(REQUEST, request, &request)) == 0;
    Hp__Message *answer = asked ? hp_talk_receive_message(&agent, true) : NULL;
    Hp__Status *tree =
        answer && answer->body_case == HP__MESSAGE__BODY_STATUS ? hp_message_copy(answer->status) : NULL;
    hp_message_free(answer);
    hp_talk_close(&agent);
    return tree;
}

void hp_sample_launchers(Hp__Sample *sample, const struct hp_agent_sockets *origins)
{
    struct trees trees = { .at = hp_alloc(origins->count * sizeof(Hp__Status *)) };

    for (size_t i = 0; i < origins->count; i++)
        if ((trees.at[trees.count] = ask_for_tree(origins->at[i].name)))
            trees.count++;
    add_launchers(sample, &trees);
    for (Hp__Status **tree = trees.at; tree < trees.at + trees.count; tree++) {
        for (size_t i = 0; i < (*tree)->n_hosts; i++)
            if ((*tree)->hosts[i]->commands > 0)
                HP_APPEND(sample, onward_hosts, hp_strdup((*tree)->hosts[i]->host));
        hp_message_free(*tree);
    }
    free(trees.at);
}
