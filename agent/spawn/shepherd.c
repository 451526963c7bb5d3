#include "agent/spawn/shepherd.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <syslog.h>
#include <unistd.h>

#include "agent/child.h"
#include "agent/sample/badge.h"
#include "agent/spawn/exec.h"
#include "agent/spawn/oom.h"
#include "agent/spawn/sweep.h"
#include "system/os.h"

#define STARTED_IS_NEWS_AFTER (5 * HP_MILLISECOND) /* A short command's end says both at once. */
/* A launcher aborts when its ranks die, and then shows nothing more: let the caller name the lost agent
 * first. */
#define LOSS_IS_NAMED_WITHIN HP_SECOND

/* A command, and all its descendants. */
struct herd {
    const Hp__Job *job;
    pid_t leader;
    int wait_status;
    struct hp_error failure;
    bool exited, exit_told, alone, forgotten, orphaned;
    bool stopping, termed, swept, spare_nohup;
    bool awaits_leader; /* No sweep can do more: it is another user's, or stuck, or an agent. */
    hp_time began_at, tell_started_at, term_at, kill_at;
    Hp__Usage usage;
    struct hp_oom_watch oom;
    bool out_of_memory;
};

static struct hp_talk agent = { .fd = HP_CHILD_FD };
static int signals;

static bool is_detached(pid_t pid, const void *context)
{
    const struct herd *herd = context;

    if (herd->job->start->sweep_all || (pid == herd->leader && !herd->exited))
        return false;
    return getsid(pid) != herd->leader || (herd->spare_nohup && hp_process_ignores(pid, SIGHUP));
}

static void stop_after(struct herd *herd, hp_time delay)
{
    /* If the command itself ignores hang-ups, its children do so by birth, not by the user's choice. */
    if (!herd->stopping)
        herd->spare_nohup = herd->exited || !hp_process_ignores(herd->leader, SIGHUP);
    herd->stopping = true;
    herd->term_at = HP_MIN(herd->term_at, hp_clock() + delay);
}

static void obey(struct herd *herd, uint8_t order)
{
    bool at_once = order == HP_CONTROL_STOP || order == SIGTERM;

    if (hp_control_ends_command(order))
        stop_after(herd, at_once ? 0 : herd->job->start->kill_grace);
    if (!at_once)
        killpg(herd->leader, order);
}

static void listen_to_agent(struct herd *herd)
{
    struct hp_frame frame;
    int got;

    while ((got = hp_talk_receive(&agent, &frame, false)) > 0) {
        herd->forgotten |= frame.type == HP_FRAME_MESSAGE;
        for (size_t i = 0; frame.type == HP_FRAME_DATA && i < frame.length; i++)
            obey(herd, frame.payload[i]);
    }
    herd->orphaned |= got == 0 || errno != EAGAIN;
}

static void count_usage(Hp__Usage *usage, const struct rusage *used)
{
    usage->cpu += (used->ru_utime.tv_sec + used->ru_stime.tv_sec) * HP_SECOND + used->ru_utime.tv_usec +
                  used->ru_stime.tv_usec;
    usage->peak_memory = HP_MAX(usage->peak_memory, (uint64_t)used->ru_maxrss << 10);
}

static void reap(struct herd *herd)
{
    struct rusage used;
    struct signalfd_siginfo signal;
    int status;
    pid_t pid;

    if (read(signals, &signal, sizeof signal) == sizeof signal && signal.ssi_signo != SIGCHLD)
        herd->orphaned = true;
    while ((pid = wait4(-1, &status, WNOHANG, &used)) > 0) {
        count_usage(&herd->usage, &used);
        if (pid != herd->leader)
            continue;
        herd->exited = true;
        herd->wait_status = status;
        hp_exec_explain(herd->job, status, &herd->failure);
        herd->usage.wall = hp_clock() - herd->began_at;
        herd->out_of_memory = !herd->stopping && hp_oom_killed(&herd->oom, status);
    }
    herd->alone = pid < 0;
    herd->exit_told &= !herd->alone;
}

static void sweep(struct herd *herd)
{
    hp_time now = hp_clock();

    if (!herd->termed && (now >= herd->term_at || herd->exited)) {
        herd->termed = true;
        herd->kill_at = now + herd->job->start->kill_grace;
        hp_sweep(SIGTERM, is_detached, herd);
        if (!herd->exited && hp_process_is_named(herd->leader, "hproxy-agent")) /* Sweeps spare those. */
            kill(herd->leader, SIGTERM);
    }
    if (!herd->termed || hp_sweep_goes_on(herd->kill_at, is_detached, herd))
        return;
    herd->swept = herd->exited;
    herd->awaits_leader = !herd->exited;
    herd->exit_told = false;
}

static void report(struct herd *herd)
{
    Hp__Failure failure = hp_error_pack(&herd->failure);
    Hp__Fate fate = HP__FATE__INIT;

    if (herd->exited && !herd->exit_told && (!herd->stopping || herd->swept || herd->alone)) {
        fate.wait_status = herd->wait_status;
        fate.alone = herd->alone;
        fate.swept = herd->swept;
        fate.failure = failure.code != HP__CODE__NONE ? &failure : NULL;
        fate.usage = &herd->usage;
        fate.out_of_memory = herd->out_of_memory;
        hp_talk_send(agent.fd, HP_MESSAGE(FATE, fate, &fate));
        herd->exit_told = true;
        herd->tell_started_at = HP_NEVER;
    } else if (hp_clock() >= herd->tell_started_at) {
        hp_talk_send(agent.fd, HP_BARE(STARTED, started));
        herd->tell_started_at = HP_NEVER;
    }
}

/* Returns whether the shepherd can take another job. */
static bool tend(struct herd *herd)
{
    for (;;) {
        bool sweeping = herd->stopping && !herd->swept && (herd->exited || !herd->awaits_leader);
        struct pollfd fds[] = { { .fd = herd->orphaned ? -1 : agent.fd, .events = POLLIN },
                                { .fd = signals, .events = POLLIN } };

        hp_time wake_at = HP_MIN(herd->tell_started_at, herd->exited ? HP_NEVER : hp_oom_look(&herd->oom));
        poll(fds, HP_COUNT(fds), hp_poll_timeout(sweeping ? hp_clock() + HP_SWEEP_EVERY : wake_at));
        if (fds[0].revents)
            listen_to_agent(herd);
        if (fds[1].revents)
            reap(herd);
        bool minds_others = herd->job->start->launcher_daemon || herd->job->start->is_task;
        if (minds_others && herd->exited && herd->wait_status != 0)
            stop_after(herd, 0);
        else if (herd->orphaned && !herd->forgotten)
            stop_after(herd, herd->job->start->launcher_daemon ? LOSS_IS_NAMED_WITHIN : 0);
        if (herd->stopping && !herd->swept && !herd->alone)
            sweep(herd);
        if (herd->orphaned && (herd->alone || herd->swept || !herd->stopping))
            return false;
        report(herd);
        if (herd->alone)
            return true;
    }
}

static void refuse(const struct hp_error *error)
{
    Hp__Failure failure = hp_error_pack(error);
    Hp__Refusal refusal = HP__REFUSAL__INIT;

    refusal.failure = &failure;
    hp_talk_send(agent.fd, HP_MESSAGE(REFUSAL, refusal, &refusal));
}

/* Reads the orders that came while the home directory kept us waiting. Returns whether one ends the job. */
static bool is_cancelled(struct hp_buffer *early_orders)
{
    struct hp_frame frame;
    int got;

    while ((got = hp_talk_receive(&agent, &frame, false)) > 0)
        hp_buffer_add(early_orders, frame.payload, frame.type == HP_FRAME_DATA ? frame.length : 0);
    for (size_t i = 0; i < early_orders->length; i++)
        if (hp_control_ends_command(early_orders->bytes[i]))
            return true;
    return got == 0 || errno != EAGAIN;
}

static void log_start(const Hp__Start *start, pid_t pid)
{
    openlog("hproxy", LOG_PID, LOG_USER);
    syslog(LOG_INFO, "user %u started %s as process %d: command %" PRIu64 " from %s", getuid(),
           hp_make_printable(start->program), pid, start->launch, hp_make_printable(start->syslog_for));
    closelog();
}

static bool run(const Hp__Job *job)
{
    struct herd herd = {
        .job = job, .leader = -1, .began_at = hp_clock(), .term_at = HP_NEVER, .usage = HP__USAGE__INIT
    };
    struct hp_buffer early_orders = { 0 };
    struct hp_error error = { 0 };

    hp_badge_write(job->start);
    if (hp_exec_prepare(job, &agent.passed, &error) == 0 && !is_cancelled(&early_orders))
        herd.leader = hp_exec(job, &agent.passed, &error);
    hp_fds_close(&agent.passed);
    bool left_home = chdir("/") == 0;
    for (size_t i = 0; herd.leader > 0 && i < early_orders.length; i++)
        obey(&herd, early_orders.bytes[i]);
    hp_buffer_free(&early_orders);
    if (herd.leader < 0) {
        hp_fail(&error, HP__CODE__CANCELLED, "it had not begun");
        refuse(&error);
        return left_home;
    }
    if (*job->start->syslog_for)
        log_start(job->start, herd.leader);
    if (job->start->levels == 0) { /* A short command is spared what only a listener would miss. */
        herd.tell_started_at = hp_clock() + STARTED_IS_NEWS_AFTER;
        herd.oom.due = hp_clock() + HP_MEMORY_LASTS;
    }
    return tend(&herd) && left_home;
}

static void watch_signals(void)
{
    sigset_t watched;

    sigemptyset(&watched);
    sigaddset(&watched, SIGCHLD);
    sigaddset(&watched, SIGTERM);
    sigaddset(&watched, SIGINT);
    sigaddset(&watched, SIGHUP);
    signals = signalfd(-1, &watched, SFD_NONBLOCK | SFD_CLOEXEC);
    sigaddset(&watched, SIGPIPE); /* Blocked, not ignored: commands would inherit that. */
    sigaddset(&watched, SIGUSR1);
    sigaddset(&watched, SIGUSR2);
    sigprocmask(SIG_SETMASK, &watched, NULL);
}

static bool take_next_job(void)
{
    struct signalfd_siginfo signal;
    struct hp_frame frame;
    int got = hp_talk_receive(&agent, &frame, true);
    Hp__Message *message = got > 0 ? hp_message_parse(&frame) : NULL;
    bool go_on = got > 0;

    if (message && message->body_case == HP__MESSAGE__BODY_JOB) {
        while (read(signals, &signal, sizeof signal) > 0) /* These were not meant for this job. */
            continue;
        go_on = run(message->job);
    }
    hp_message_free(message);
    return go_on;
}

void hp_shepherd_main(void)
{
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    hp_badge_open();
    watch_signals();
    while (signals >= 0 && take_next_job())
        continue;
    _exit(0);
}
