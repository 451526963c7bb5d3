#include "agent/agent.h"

#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "agent/bootstrap/checker.h"
#include "agent/bootstrap/login.h"
#include "agent/child.h"
#include "agent/door.h"
#include "agent/link/connection.h"
#include "agent/link/dial.h"
#include "agent/link/ports.h"
#include "agent/link/probe.h"
#include "agent/link/rdma.h"
#include "agent/scope.h"
#include "agent/spawn/process.h"
#include "system/os.h"
#include "system/talk.h"

#define TRIM_EVERY (2 * HP_SECOND)
#define IDLE_TRIM_EVERY (128 * HP_SECOND)
enum { PAGES_OF_A_BURST = 256, SHARES_OF_CPU_LIMIT = 4, USUAL_STACK = 8 << 20 };

struct hp_agent hp_agent;

static int spare_fd = -1;

hp_time hp_agent_now(void)
{
    hp_node_set_time(hp_agent.node, hp_clock());
    return hp_node_now(hp_agent.node);
}

void hp_loop_open(void)
{
    hp_agent.loop = hp_allocated(event_base_new());
    spare_fd = -1;
}

struct event *hp_event_new(int fd, short what, event_callback_fn callback, void *item)
{
    return hp_allocated(
        event_new(hp_agent.loop, fd, (short)(fd < 0 ? 0 : what | EV_PERSIST), callback, item));
}

void hp_event_want(struct event *event, bool wanted)
{
    if (event && wanted)
        event_add(event, NULL);
    else if (event)
        event_del(event);
}

void hp_event_after(struct event *timer, hp_time delay)
{
    event_add(timer, &(struct timeval){ .tv_sec = delay / HP_SECOND, .tv_usec = delay % HP_SECOND });
}

void hp_event_at(struct event *timer, hp_time due)
{
    hp_time now = hp_clock();

    if (due != HP_NEVER)
        hp_event_after(timer, HP_MAX(due - now, 0));
}

void hp_event_free(struct event **event)
{
    if (*event)
        event_free(*event);
    *event = NULL;
}

void hp_event_close(struct event **event)
{
    int fd = *event ? event_get_fd(*event) : -1;

    hp_event_free(event);
    hp_close(&fd);
}

int hp_accept(int listener, const Hp__Message *apology)
{
    int fd = accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);

    if (fd < 0 && (errno == EMFILE || errno == ENFILE)) {
        hp_close(&spare_fd);
        fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
        if (fd >= 0 && apology)
            hp_talk_send(fd, apology);
        hp_close(&fd);
    }
    if (spare_fd < 0)
        spare_fd = open("/dev/null", O_RDONLY | O_CLOEXEC);
    return fd;
}

void hp_random_bytes(void *bytes, size_t length)
{
    if (getrandom(bytes, length, 0) != (ssize_t)length)
        abort();
}

static uint64_t random_number(void *context)
{
    uint64_t number;

    (void)context;
    hp_random_bytes(&number, sizeof number);
    return number;
}

static void on_signal(int fd, short what, void *item)
{
    struct signalfd_siginfo signal;

    (void)what;
    (void)item;
    hp_agent_now();
    if (read(fd, &signal, sizeof signal) != sizeof signal)
        return;
    if (signal.ssi_signo == SIGCHLD)
        hp_children_reap();
    else
        hp_node_retire(hp_agent.node, true);
}

static struct event *watch_signals(void)
{
    sigset_t signals;

    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGINT);
    sigprocmask(SIG_SETMASK, &signals, NULL);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGHUP, SIG_IGN);
    signal(SIGUSR1, SIG_IGN); /* Schedulers warn all of a job's processes by these two. */
    signal(SIGUSR2, SIG_IGN);
    struct event *event =
        hp_event_new(signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC), EV_READ, on_signal, NULL);
    event_add(event, NULL);
    return event;
}

static void only_wake(int fd, short what, void *item)
{
    (void)fd;
    (void)what;
    (void)item;
}

/* A burst of logins or output leaves free pages between the blocks still in use, which free keeps. A trim
 * makes a system call for each such gap, every time, so trims grow rare while we touch no new pages. */
static void give_back_memory(hp_time now)
{
    static hp_time looked_at, trimmed_at, period;
    static long faults;
    struct rusage usage;

    if (now - looked_at < TRIM_EVERY || getrusage(RUSAGE_SELF, &usage) < 0)
        return;
    looked_at = now;
    bool has_grown = usage.ru_minflt - faults >= PAGES_OF_A_BURST;
    if (!has_grown && now - trimmed_at < period)
        return;
    malloc_trim(0);
    faults = usage.ru_minflt;
    trimmed_at = now;
    period = has_grown ? TRIM_EVERY : HP_MIN(4 * period + TRIM_EVERY, IDLE_TRIM_EVERY);
}

/* CPU time adds up, and at the limit the kernel would kill us, with every caller's commands. So we make way
 * while there is plenty left for the commands that we have. */
static void retire_before_cpu_limit(void)
{
    uint64_t limit = hp_agent.traits.soft[RLIMIT_CPU];

    if (limit != RLIM_INFINITY && (uint64_t)clock() / (CLOCKS_PER_SEC / SHARES_OF_CPU_LIMIT) >= limit)
        hp_node_retire(hp_agent.node, false);
}

static void run_loop(void)
{
    struct event *timer = hp_event_new(-1, 0, only_wake, NULL);

    for (;;) {
        hp_time now = hp_agent_now();
        retire_before_cpu_limit();
        hp_event_after(timer, hp_node_run(hp_agent.node));
        hp_connections_flush();
        give_back_memory(now);
        if (hp_node_is_done(hp_agent.node))
            break;
        event_base_loop(hp_agent.loop, EVLOOP_ONCE);
    }
    hp_event_free(&timer);
}

/* Each command is given its own, so the agent needs none of those that its starter happened to have. */
static void drop_starters_traits(bool keeps_cpus)
{
    static const int raised = 1 << RLIMIT_CPU | 1 << RLIMIT_FSIZE | 1 << RLIMIT_DATA | 1 << RLIMIT_AS |
                              1 << RLIMIT_NOFILE | 1 << RLIMIT_NPROC | 1 << RLIMIT_SIGPENDING;
    struct hp_traits wanted;

    hp_traits_read_own(&hp_agent.traits);
    hp_traits_read_own(&wanted);
    wanted.soft[RLIMIT_STACK] = HP_MAX(wanted.soft[RLIMIT_STACK], USUAL_STACK);
    wanted.message.policy = SCHED_OTHER;
    if (keeps_cpus)
        hp_traits_read_cpus(&wanted, 0);
    hp_traits_apply(&wanted.message, &hp_agent.traits.message, raised);
}

static void take_resources(bool keeps_cpus)
{
    drop_starters_traits(keeps_cpus);
    hp_traits_read_own(&hp_agent.traits);
    umask(022);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    /* Stream buffers come and go with each command: mapping them anew would cost more than the command. */
    mallopt(M_MMAP_THRESHOLD, 1 << 20);
    mallopt(M_TRIM_THRESHOLD, 2 << 20);
}

static int serve(const struct hp_rendezvous *rendezvous, bool is_logins)
{
    const struct hp_io io = {
        .clock_to_day = hp_wall_time(0),
        .random = random_number,
        .retired = hp_door_retire,
        .dial = hp_dial,
        .listen = hp_ports_open_rdma,
        .probe = hp_probe_open,
        .end_probe = hp_probe_close,
        .log_in = hp_log_in,
        .open_channel = hp_open_channel,
        .log_out = hp_log_out,
        .check = hp_check_start,
        .cancel_check = hp_check_cancel,
        .spawn = hp_process_spawn,
        .wake = hp_process_wake,
        .control = hp_process_control,
        .release = hp_process_release,
    };

    hp_title_set("hproxy-agent");
    take_resources(is_logins || rendezvous->in_job);
    if (hp_door_prepare(HP_CHILD_FD, rendezvous, is_logins) < 0)
        return 255;
    hp_rdma_load(&(struct hp_error){ 0 }); /* Not in the loop, as it may lie in a home directory. */
    hp_loop_open();
    hp_agent.node = hp_node_new(&io, hp_host_name(), (uint32_t)getpid(), hp_door_socket()->name, hp_clock());
    struct event *signals = watch_signals();
    hp_door_open();
    if (rendezvous->in_job)
        hp_scope_open();
    run_loop();
    hp_scope_close();
    hp_door_close();
    hp_node_free(hp_agent.node);
    hp_event_close(&signals);
    return 0;
}

int hp_agent_start(int fd, const struct hp_rendezvous *rendezvous, bool is_logins, struct hp_error *error)
{
    int status = 0;

    signal(SIGCHLD, SIG_DFL);
    pid_t middle = fork();
    if (middle == 0) { /* Twice, so that the agent is nobody's child and can gain no terminal. */
        setsid();
        prctl(PR_SET_NAME, "hproxy-agent"); /* From its first moment, no shepherd sweeps it up. */
        pid_t agent = fork();
        if (agent != 0)
            _exit(agent < 0 ? errno : 0);
        hp_child_prepare((int[]){ -1, -1, -1, fd });
        exit(chdir("/") < 0 ? 255 : serve(rendezvous, is_logins));
    }
    if (middle < 0 || waitpid(middle, &status, 0) < 0 || status != 0)
        return hp_fail(error, HP__CODE__LOCAL, "cannot fork: %s",
                       strerror(status ? WEXITSTATUS(status) : errno));
    return 0;
}
