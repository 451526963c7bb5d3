#include "agent/bootstrap/watchdog.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "agent/agent.h"
#include "agent/bootstrap/greeting.h"
#include "agent/child.h"
#include "system/os.h"
#include "system/talk.h"

#define DELIVERED_WITHIN (30 * HP_SECOND)

struct channels {
    struct pollfd *at;
    size_t count;
};

static int to_watchdog = -1;

static void drop_closed(struct channels *channels)
{
    size_t kept = 0;

    for (size_t i = 0; i < channels->count; i++) {
        if (channels->at[i].revents & (POLLHUP | POLLERR))
            close(channels->at[i].fd);
        else
            channels->at[kept++] = channels->at[i];
    }
    channels->count = kept;
}

static void collect_until_agent_ends(struct channels *channels)
{
    struct hp_talk agent = { .fd = HP_CHILD_FD };
    struct hp_frame frame;
    size_t in_use = 0;

    while (hp_talk_receive(&agent, &frame, true) > 0) {
        if (channels->count > 2 * in_use) { /* Seldom, so that the work grows no faster than the logins. */
            poll(channels->at, channels->count, 0);
            drop_closed(channels);
            in_use = channels->count;
        }
        if (agent.passed.count == 0)
            continue;
        channels->at = hp_allocated(reallocarray(channels->at, channels->count + 1, sizeof *channels->at));
        channels->at[channels->count++] =
            (struct pollfd){ .fd = agent.passed.at[--agent.passed.count], .events = POLLIN | POLLOUT };
    }
}

/* The far end hangs up once it has read the obituary. Until then, a login whose output we left unread would
 * block, and pass nothing on. */
static void announce(struct channels *channels, const char *obituary)
{
    static char unwanted[HP_CHUNK];
    hp_time deadline = hp_clock() + DELIVERED_WITHIN;

    while (channels->count > 0 && hp_clock() < deadline) {
        poll(channels->at, channels->count, hp_poll_timeout(deadline));
        for (struct pollfd *at = channels->at; at < channels->at + channels->count; at++) {
            if ((at->revents & POLLOUT) &&
                send(at->fd, obituary, HP_OBITUARY_SIZE, MSG_DONTWAIT | MSG_NOSIGNAL) > 0)
                at->events = POLLIN;
            if ((at->revents & POLLIN) && recv(at->fd, unwanted, sizeof unwanted, MSG_DONTWAIT) == 0)
                at->revents |= POLLHUP;
        }
        drop_closed(channels);
    }
}

static _Noreturn void watch(uint64_t incarnation)
{
    struct channels channels = { 0 };
    sigset_t all;

    sigfillset(&all); /* What ends or warns a whole job must not end us before the agent. */
    sigprocmask(SIG_SETMASK, &all, NULL);
    collect_until_agent_ends(&channels);
    announce(&channels, hp_obituary_line(incarnation));
    _exit(0);
}

static void on_watchdog_ended(void *item, int wait_status)
{
    (void)item;
    (void)wait_status;
    hp_close(&to_watchdog);
}

static void start_watchdog(void)
{
    int pair[2];

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0)
        return;
    pid_t pid = hp_child_fork("hproxy-watchdog", (int[]){ -1, -1, -1, pair[1] }, on_watchdog_ended, NULL);
    if (pid == 0)
        watch(hp_node_incarnation(hp_agent.node));
    hp_close(&pair[1]);
    if (pid < 0)
        hp_close(&pair[0]);
    to_watchdog = pair[0];
}

/* A failure costs only the quick clean-up after a kill, so the login goes on. */
void hp_watchdog_add(int channel)
{
    struct hp_fds copy = { .at = { fcntl(channel, F_DUPFD_CLOEXEC, 0) }, .count = 1 };
    struct hp_buffer frame = { 0 };

    if (to_watchdog < 0)
        start_watchdog();
    hp_frame_write(&frame, &(struct hp_frame){ .type = HP_FRAME_BEAT }, NULL);
    hp_send_with_fds(to_watchdog, frame.bytes, frame.length, &copy);
    hp_fds_close(&copy);
    hp_buffer_free(&frame);
}
