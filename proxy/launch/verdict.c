/* How a launch ends: the first failure ends the ranks and gives the status. */
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "proxy/display.h"
#include "proxy/display/trouble.h"
#include "proxy/fatal.h"
#include "proxy/launch/private.h"
#include "proxy/outlet.h"
#include "proxy/signal_names.h"
#include "proxy/signals.h"
#include "system/os.h"

#define RANKS_END_WITHIN (2 * HP_SECOND) /* Of kill-grace, on a host that can be reached. */
enum { MOST_CAUSES = 8 };

/* Takes `cause`, which may be NULL if it goes without saying. */
static void fail(struct hp_launch *launch, int status, char *cause)
{
    if (!launch->failed)
        launch->status = status;
    launch->failed = true;
    if (cause && launch->causes.count < MOST_CAUSES)
        hp_strings_take(&launch->causes, cause);
    else
        free(cause);
}

void hp_launch_fail(struct hp_launch *launch, const char *format, ...)
{
    char cause[2048];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    if (!launch->failed)
        fail(launch, HP_EXIT_FAILURE, hp_strdup(cause));
}

/* For the first failure, which is also the saved trace's. Takes `cause`. */
static void fail_with_trace(struct hp_launch *launch, int status, char *cause)
{
    const char *path = hp_saved_trace_blame(&launch->trace, launch->line, cause);

    fail(launch, status, path ? hp_format("%s; trace: %s", cause, path) : hp_strdup(cause));
    free(cause);
}

/* Before the ranks start, the hosts that are not ready are at fault. After that, no host is. */
static void time_out(struct hp_launch *launch)
{
    const struct hp_command_line *line = launch->line;
    struct hp_strings late = { 0 };

    if (launch->failed)
        return;
    for (size_t i = 0; i < line->hosts.count; i++)
        if (!launch->hosts[i].ready)
            hp_strings_add(&late, line->hosts.at[i]);
    char *folded = late.count > 0 ? hp_hosts_fold(late.at, late.count) : NULL;
    double seconds = hp_seconds(line->config.settings.timeout);
    fail_with_trace(
        launch, HP_EXIT_TIMEOUT,
        folded
            ? hp_format("the job timed out after %g s, still waiting for %.200s [not started]", seconds,
                        folded)
            : hp_format("the job timed out after %g s [started]; raise timeout if it needs longer", seconds));
    free(folded);
    hp_strings_free(&late);
}

static char *describe_rank(const char *host, const Hp__RankFailure *failure)
{
    int signal = (int)failure->signal;

    if (signal == 0)
        return hp_format("rank %u on %s %s", failure->rank, host, failure->what);
    return hp_format("rank %u on %s was killed by %s (%s)", failure->rank, host, hp_signal_name(signal),
                     strsignal(signal));
}

void hp_launch_take_rank_failure(struct hp_launch *launch, size_t host, const Hp__RankFailure *failure)
{
    const char *name = launch->line->hosts.at[host];
    int status = (int)HP_MIN(failure->status, HP_EXIT_FAILURE);

    if (launch->failed)
        return;
    if (hp_clock() >= launch->due) { /* It has only noticed that its peers were ended. */
        time_out(launch);
    } else if (failure->signal == SIGPIPE && (hp_outlet_error(HP_STDOUT) || hp_outlet_error(HP_STDERR))) {
        fail(launch, status, NULL);
    } else if (failure->signal != 0 || strcmp(failure->what, HP_KILLED_FOR_MEMORY) == 0) {
        launch->trace.blames_rank = true;
        launch->trace.rank = failure->rank;
        fail_with_trace(launch, status, describe_rank(name, failure));
    } else {
        fail(launch, status, describe_rank(name, failure));
    }
}

/* A lost host is told of even after a rank's failure, of which it may well be the cause. */
static void take_host_failure(struct hp_launch *launch, const char *name, const Hp__Result *result)
{
    Hp__Code code = result->failure->code;

    if (code == HP__CODE__TIMEOUT) {
        time_out(launch);
    } else if (code != launch->last_cause &&
               !(code == HP__CODE__CANCELLED && result->outcome == HP__OUTCOME__NOT_STARTED)) {
        launch->last_cause = code;
        fail(launch, HP_EXIT_FAILURE, hp_trouble_describe(name, result));
    }
}

static bool is_loss(const Hp__Result *result)
{
    return result->failure &&
           (result->failure->code == HP__CODE__DEAD || result->failure->code == HP__CODE__LOST);
}

void hp_launch_host_is_done(struct hp_launch *launch, size_t host)
{
    launch->done += !launch->hosts[host].done;
    launch->hosts[host].done = true;
}

void hp_launch_take_result(void *context, size_t host, const Hp__Result *result)
{
    struct hp_launch *launch = context;
    const struct hp_strings *hosts = &launch->line->hosts;
    const char *name = host < hosts->count ? hosts->at[host] : result->host;
    int status = result->signal ? HP_EXIT_SIGNAL + (int)result->signal : (int)result->status;

    /* The job needs nothing more of a host that is done. */
    if (launch->stage == HP_ONLY_SHOWN ||
        (host < hosts->count && launch->hosts[host].done && is_loss(result)))
        return;
    if (host < hosts->count) {
        hp_launch_host_is_done(launch, host);
        launch->hosts[host].killed |= result->killed;
    }
    if (result->failure)
        take_host_failure(launch, name, result);
    if (launch->failed)
        return;
    if (launch->interrupted)
        launch->status = HP_MAX(launch->status, result->failure ? HP_EXIT_FAILURE : status);
    else if (result->signal)
        hp_launch_fail(launch, "hproxy-launch on %s, which served the ranks there, was killed by %s", name,
                       hp_signal_name((int)result->signal));
    else if (status != 0 || result->failure || launch->stage == HP_PREPARING)
        hp_launch_fail(launch, "the ranks on %s were ended by a signal from outside the job", name);
}

void hp_launch_tell_killed(const struct hp_launch *launch)
{
    const struct hp_command_line *line = launch->line;
    struct hp_strings killed = { 0 };

    for (size_t i = 0; i < line->hosts.count; i++)
        if (launch->hosts[i].killed)
            hp_strings_add(&killed, line->hosts.at[i]);
    hp_trouble_tell_killed(&killed, line->config.settings.kill_grace);
}

static void tell_causes(struct hp_launch *launch)
{
    for (size_t i = 0; i < launch->causes.count; i++)
        hp_say("%s", launch->causes.at[i]);
    hp_strings_free(&launch->causes);
}

bool hp_launch_take_signal(void *context, int signal)
{
    struct hp_launch *launch = context;
    bool ends = hp_control_ends_command((uint8_t)signal);

    if (ends && (launch->interrupted || launch->failed)) { /* The agents see us go, and clean up. */
        tell_causes(launch);
        hp_outlets_flush();
        hp_signals_die_of(signal);
    }
    if (ends)
        launch->interrupted = signal;
    if (ends || launch->stage == HP_RUNNING)
        hp_buffer_add(&launch->signals, &(uint8_t){ (uint8_t)signal }, 1);
    return true;
}

/* The tasks end the ranks, and then hand over what those wrote, however slow our reader is. A stop does
 * not wait for that, but it also settles the hosts that are out of reach or still logging in. */
void hp_launch_tend_ending(struct hp_launch *launch, struct hp_call *call, struct hp_wait *wait)
{
    hp_time now = hp_clock();
    hp_time patience = launch->line->config.settings.kill_grace + RANKS_END_WITHIN;

    for (; launch->signals.length > 0; hp_buffer_drop(&launch->signals, 1))
        hp_call_signal(call, *launch->signals.bytes);
    if (launch->failed && !launch->ending) {
        launch->ending = true;
        launch->stop_at = launch->stage == HP_RUNNING ? now + patience : now;
        hp_wire_add_message(&launch->broadcast, HP_BARE(END_RANKS, end_ranks));
    }
    if (launch->stop_at != HP_NEVER && (hp_outlet_is_full(HP_STDOUT) || hp_outlet_is_full(HP_STDERR)))
        launch->stop_at = now + patience;
    if (now >= launch->stop_at) {
        launch->stop_at = HP_NEVER;
        hp_call_stop(call);
    }
    wait->deadline = HP_MIN(wait->deadline, launch->stop_at);
}

int hp_launch_conclude(struct hp_launch *launch)
{
    tell_causes(launch);
    hp_outlets_drain();
    if (launch->interrupted && !launch->failed &&
        (launch->status == 0 || launch->status > HP_EXIT_SIGNAL || launch->stage != HP_RUNNING))
        hp_signals_die_of(launch->interrupted);
    return launch->status;
}
