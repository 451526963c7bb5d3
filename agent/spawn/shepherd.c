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
#include "agent/spawn/termination.h"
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
    int interrupted; /* The latest signal passed on that asks it to end, or 0. */
    bool swept, spare_nohup;
    hp_time began_at, tell_started_at;
    hp_time stop_at; /* HP_NEVER until it is to be ended by force. */
    struct hp_termination termination;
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

static bool is_ending(const struct herd *herd)
{
    return herd->interrupted || herd->stop_at != HP_NEVER;
}

/* If the command itself ignores hang-ups, its children do so by birth, not by the user's choice. */
static void look_for_nohup(struct herd *herd)
{
    if (!is_ending(herd))
        herd->spare_nohup = herd->exited || !hp_process_ignores(herd->leader, SIGHUP);
}

static void stop_after(struct herd *herd, hp_time delay)
{
    look_for_nohup(herd);
    herd->stop_at = HP_MIN(herd->stop_at, hp_clock() + delay);
}

static bool is_detached_or_in_another_group(pid_t pid, const void *context)
{
    const struct herd *herd = context;

    return getpgid(pid) != herd->leader || is_detached(pid, herd);
}

static void pass_on(struct herd *herd, int signal)
{
    const Hp__Start *start = herd->job->start;

    look_for_nohup(herd);
    if (hp_control_ends_command((uint8_t)signal))
        herd->interrupted = signal;
    if (start->is_task && !herd->exited) /* Queued, so that it can tell this from a sweep's TERM. */
        sigqueue(herd->leader, signal, (union sigval){ 0 });
    else if (signal == SIGTERM && !start->sweep_all) /* What nohup has detached is still in the group. */
        hp_sweep(SIGTERM, is_detached_or_in_another_group, herd);
    else
        hp_signal_group(herd->leader, signal);
}

static void obey(struct herd *herd, uint8_t order)
{
    if (order == HP_CONTROL_STOP)
        stop_after(herd, 0);
    else
        pass_on(herd, order);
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
        herd->out_of_memory = herd->stop_at == HP_NEVER && hp_oom_killed(&herd->oom, status);
    }
    herd->alone = pid < 0;
    herd->exit_told &= !herd->alone;
}

static bool is_its_group(pid_t group, const void *context)
{
    const struct herd *herd = context;

    return group == herd->leader;
}

static void terminate(struct herd *herd, hp_time grace)
{
    /* Sweeps spare agents. */
    if (!herd->termination.begun && !herd->exited && hp_process_is_named(herd->leader, "hproxy-agent"))
        kill(herd->leader, SIGTERM);
    hp_termination_begin(&herd->termination, grace);
}

/* Once a signal has ended the command, and all that were acting on it, the rest get TERM. Only a stop brings
 * KILL. Lowers `due` to when it wants to look again. */
static void sweep(struct herd *herd, hp_time *due)
{
    if (herd->stop_at != HP_NEVER && (herd->exited || hp_clock() >= herd->stop_at))
        terminate(herd, herd->job->start->kill_grace);
    else if (herd->interrupted && herd->exited && !herd->termination.begun &&
             !hp_signal_is_being_handled(herd->interrupted, is_its_group, herd))
        terminate(herd, HP_NEVER);
    else
        *due = HP_MIN(*due, herd->stop_at);
    /* A leader that outlives all this is another user's, or stuck, or an agent. We can only wait for it. */
    if (herd->termination.begun && !hp_termination_goes_on(&herd->termination, due) && herd->exited) {
        herd->swept = true;
        herd->exit_told = false;
    }
}

static void report(struct herd *herd)
{
    Hp__Failure failure = hp_error_pack(&herd->failure);
    Hp__Fate fate = HP__FATE__INIT;

    if (herd->exited && !herd->exit_told && (!is_ending(herd) || herd->swept || herd->alone)) {
        fate.wait_status = herd->wait_status;
        fate.alone = herd->alone;
        fate.swept = herd->swept;
        fate.killed = herd->termination.killed;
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

/* The agent hands us the pipes of a command that is to end, when nobody wants its output any more. */
static void discard_output(const struct pollfd *pipes)
{
    static char unwanted[HP_DEFAULT_PIPE_SIZE];

    for (size_t i = 0; i < HP_OUTPUTS; i++)
        if (pipes[i].revents && read(pipes[i].fd, unwanted, sizeof unwanted) == 0)
            hp_close(&agent.passed.at[i]);
}

static void wait_for_news(struct herd *herd, hp_time due)
{
    struct pollfd fds[2 + HP_OUTPUTS] = { { .fd = herd->orphaned ? -1 : agent.fd, .events = POLLIN },
                                          { .fd = signals, .events = POLLIN } };

    due = HP_MIN(due, herd->tell_started_at);
    if (!herd->exited)
        due = HP_MIN(due, hp_oom_look(&herd->oom));
    do {
        for (size_t i = 0; i < HP_OUTPUTS; i++)
            fds[2 + i] =
                (struct pollfd){ .fd = i < agent.passed.count ? agent.passed.at[i] : -1, .events = POLLIN };
        poll(fds, HP_COUNT(fds), hp_poll_timeout(due));
        discard_output(fds + 2);
    } while (!fds[0].revents && !fds[1].revents && hp_clock() < due);
    if (fds[0].revents)
        listen_to_agent(herd);
    if (fds[1].revents)
        reap(herd);
}

/* Returns whether the shepherd can take another job. */
static bool tend(struct herd *herd)
{
    const Hp__Start *start = herd->job->start;

    for (hp_time due = HP_NEVER;;) {
        wait_for_news(herd, due);
        due = HP_NEVER;
        if ((start->launcher_daemon || start->is_task) && herd->exited && herd->wait_status != 0)
            stop_after(herd, 0);
        else if (herd->orphaned && !herd->forgotten)
            stop_after(herd, start->launcher_daemon ? LOSS_IS_NAMED_WITHIN : 0);
        if (is_ending(herd) && !herd->swept && !herd->alone)
            sweep(herd, &due);
        if (herd->orphaned && (herd->alone || herd->swept || herd->stop_at == HP_NEVER))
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
        .job = job,
        .leader = -1,
        .began_at = hp_clock(),
        .stop_at = HP_NEVER,
        .termination = { .spare = is_detached, .context = &herd },
        .usage = HP__USAGE__INIT,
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
        Hp__Job job = *message->job;
        job.inherited = job.inherited ? job.inherited : hp_exec_own_base();
        go_on = run(&job);
    }
    hp_fds_close(&agent.passed);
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
