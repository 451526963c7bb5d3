#include "agent/scope.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "agent/agent.h"
#include "protocol/base/list.h"

#define CHECK_EVERY (500 * HP_MILLISECOND)

struct leader {
    struct hp_entry entry;
    pid_t pid;
};

static struct {
    struct event *checking;
    struct hp_list leaders;
    pid_t founder;
} scope;

static bool lives(pid_t pid)
{
    return pid > 0 && kill(pid, 0) == 0;
}

static void leader_free(struct leader *leader)
{
    hp_list_remove(&leader->entry);
    free(leader);
}

static void on_check(int fd, short what, void *item)
{
    (void)fd;
    (void)what;
    (void)item;
    hp_agent_now();
    HP_EACH (struct leader, leader, &scope.leaders, entry)
        if (!lives(leader->pid))
            leader_free(leader);
    /* A script's end is no evidence against a caller that outlives it. A scheduler ends the caller too. */
    bool needed =
        scope.leaders.count > 0 || hp_node_has_calls(hp_agent.node) || hp_node_serves_others(hp_agent.node);
    if (!needed || (scope.founder != 0 && !lives(scope.founder)))
        hp_node_retire(hp_agent.node, true);
    hp_event_after(scope.checking, CHECK_EVERY);
}

void hp_scope_open(void)
{
    scope.checking = hp_event_new(-1, 0, on_check, NULL);
    hp_event_after(scope.checking, CHECK_EVERY);
}

void hp_scope_close(void)
{
    hp_event_free(&scope.checking);
    HP_EACH (struct leader, leader, &scope.leaders, entry)
        leader_free(leader);
}

void hp_scope_add_leader(pid_t leader, int callers_socket)
{
    struct ucred caller = { 0 };

    if (!scope.checking)
        return;
    if (!lives(leader)) { /* The caller may be in a container, with other numbers. */
        getsockopt(callers_socket, SOL_SOCKET, SO_PEERCRED, &caller, &(socklen_t){ sizeof caller });
        leader = caller.pid;
    }
    HP_EACH (struct leader, known, &scope.leaders, entry)
        if (known->pid == leader)
            return;
    struct leader *added = hp_alloc(sizeof *added);
    added->pid = leader;
    hp_list_append(&scope.leaders, &added->entry, added);
}

void hp_scope_found(void)
{
    scope.founder = getpid();
}
