#include "agent/spawn/pool.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#include "agent/agent.h"
#include "agent/child.h"
#include "agent/link/connection.h"
#include "agent/spawn/shepherd.h"
#include "agent/spawn/termination.h"
#include "protocol/base/list.h"
#include "system/os.h"

enum { MOST_IDLE = 4 };

struct hp_shepherd {
    struct hp_entry in_idle;
    struct hp_link *link; /* NULL once it has hung up, or been sent away. */
    struct hp_connection *connection;
    hp_shepherd_listener *listener;
    void *item;
    hp_time kill_grace;
    bool has_charges; /* Processes that must not outlive it. */
};

static struct hp_list idle;

/* What a killed shepherd leaves comes to the agent, which is a subreaper too. */
static struct {
    struct event *timer;
    struct hp_termination termination;
} strays;

static bool is_helper(pid_t pid, const void *context)
{
    (void)context;
    return hp_child_is_ours(pid);
}

static void sweep_strays(int fd, short what, void *item)
{
    (void)fd;
    (void)what;
    (void)item;
    hp_time due = HP_NEVER;
    if (hp_termination_goes_on(&strays.termination, &due))
        hp_event_at(strays.timer, due);
}

static void hang_up(struct hp_shepherd *shepherd)
{
    hp_list_remove(&shepherd->in_idle);
    hp_link_free(shepherd->link);
    shepherd->link = NULL;
}

static void on_death(void *item, int wait_status)
{
    struct hp_shepherd *shepherd = item;

    if (shepherd->link) /* Its last words may be waiting. */
        hp_connection_read(shepherd->connection);
    hang_up(shepherd);
    if (wait_status != 0 && shepherd->has_charges) {
        if (!strays.timer)
            strays.timer = hp_event_new(-1, 0, sweep_strays, NULL);
        strays.termination = (struct hp_termination){ .spare = is_helper };
        hp_termination_begin(&strays.termination, shepherd->kill_grace);
        hp_event_after(strays.timer, 0);
    }
    if (shepherd->listener)
        shepherd->listener(shepherd->item, NULL);
    free(shepherd);
}

static void on_frame(void *owner, const struct hp_frame *frame, const Hp__Message *message,
                     struct hp_path *path)
{
    struct hp_shepherd *shepherd = owner;
    hp_shepherd_listener *listener = shepherd->listener;
    Hp__Message__BodyCase kind = message->body_case;

    (void)frame;
    (void)path;
    if (kind == HP__MESSAGE__BODY_REFUSAL || (kind == HP__MESSAGE__BODY_FATE && message->fate->alone)) {
        shepherd->listener = NULL;
        shepherd->has_charges = false;
        hp_list_append(&idle, &shepherd->in_idle, shepherd);
        if (idle.count > MOST_IDLE)
            hang_up(shepherd);
    }
    if (listener)
        listener(shepherd->item, message);
}

static void on_closed(void *owner, const struct hp_error *error)
{
    (void)error;
    hang_up(owner);
}

static int add_shepherd(struct hp_error *error)
{
    static const struct hp_link_owner callbacks = { .received = on_frame, .closed = on_closed };
    int pair[2];

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0)
        return hp_fail(error, HP__CODE__SPAWN, "cannot make a socket: %s", strerror(errno));
    struct hp_shepherd *shepherd = hp_alloc(sizeof *shepherd);
    pid_t pid = hp_child_fork("hproxy-shepherd", (int[]){ -1, -1, -1, pair[1] }, on_death, shepherd);
    if (pid == 0)
        hp_shepherd_main();
    hp_close(&pair[1]);
    if (pid < 0) {
        hp_close(&pair[0]);
        free(shepherd);
        return hp_fail(error, HP__CODE__SPAWN, "cannot fork: %s", strerror(errno));
    }
    shepherd->link = hp_link_new(&callbacks, shepherd);
    shepherd->connection = hp_connection_new(pair[0]);
    hp_connection_carry(shepherd->connection, shepherd->link);
    hp_list_append(&idle, &shepherd->in_idle, shepherd);
    return 0;
}

void hp_shepherds_warm_up(void)
{
    if (idle.count == 0)
        add_shepherd(&(struct hp_error){ 0 });
}

struct hp_shepherd *hp_shepherd_hire(const Hp__Job *job, struct hp_fds stdio, hp_shepherd_listener *listener,
                                     void *item, struct hp_error *error)
{
    if (idle.count == 0 && add_shepherd(error) < 0) {
        hp_fds_close(&stdio);
        return NULL;
    }
    struct hp_shepherd *shepherd = hp_entry_item(idle.last);
    hp_list_remove(&shepherd->in_idle);
    shepherd->listener = listener;
    shepherd->item = item;
    shepherd->kill_grace = job->start->kill_grace;
    shepherd->has_charges = true;
    hp_connection_pass(shepherd->connection, stdio);
    hp_link_send_message(shepherd->link, 0, HP_MESSAGE(JOB, job, (Hp__Job *)job));
    hp_connection_flush(shepherd->connection);
    return shepherd;
}

void hp_shepherd_order(struct hp_shepherd *shepherd, uint8_t order)
{
    struct hp_frame frame = { .type = HP_FRAME_DATA, .stream = HP_CONTROL, .payload = &order, .length = 1 };

    if (!shepherd->link)
        return;
    hp_link_send(shepherd->link, &frame, NULL);
    hp_connection_flush(shepherd->connection); /* Or two equal signals would merge. */
}

void hp_shepherd_release(struct hp_shepherd *shepherd, struct hp_fds outputs)
{
    shepherd->listener = NULL;
    shepherd->has_charges = false;
    if (!shepherd->link) {
        hp_fds_close(&outputs);
        return;
    }
    hp_connection_pass(shepherd->connection, outputs);
    hp_link_send_message(shepherd->link, 0, HP_BARE(FORGET, forget));
}
