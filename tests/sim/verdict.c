/* The promises that hold whatever the faults. */
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "protocol/settings.h"
#include "tests/sim/workload.h"

#define SWEPT_WITHIN (3 * HP_SECOND)
#define LATEST_START (10 * HP_SECOND) /* After a report that left the outcome unknown. */

void trial_violation(const struct trial *trial, const char *format, ...)
{
    char text[1024];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    violation("call %" PRIu64 " on %s: %s", trial->call->id, trial->host->name, text);
}

void judge_start(const struct trial *trial)
{
    if (trial->ran)
        trial_violation(trial, "it ran twice");
    if (trial->reported_at && trial->outcome == HP__OUTCOME__NOT_STARTED)
        trial_violation(trial, "it ran after it was reported as not started");
    if (trial->reported_at && now() - trial->reported_at > LATEST_START)
        trial_violation(trial, "it ran long after it was given up on");
}

/* A target that has lost its origin by way of a relay, or by a reset, may have no evidence, and must wait. */
void judge_stop(const struct trial *trial)
{
    const struct call *call = trial->call;
    hp_time limit = SWEPT_WITHIN + time_for_news(call->plan.at) +
                    (link_may_have_broken(call->plan.at) ? silence_limit() : 0);

    if (call->ended && now() - call->ended_at > limit)
        trial_violation(trial, "it outlived its caller by %g s", hp_seconds(now() - call->ended_at));
}

/* A command is left running only as sshd would leave it: after ssh's own time, with no word of its caller. */
void judge_release(const struct trial *trial)
{
    if (world.lost_after > 0 || !was_cut_off_for_too_long(trial))
        trial_violation(trial, "it was left running");
}

static void judge_success(const struct trial *trial, const Hp__Result *result)
{
    if (!trial->ran || trial->running || trial->stopped)
        trial_violation(trial, "a failure was reported as a success");
    if (result->status != trial->status || result->signal != trial->signal)
        trial_violation(trial, "status %u was reported as %u", trial->status, result->status);
    for (size_t i = 0; i < HP_OUTPUTS; i++)
        if (trial->received[i] != trial->written[i])
            trial_violation(trial, "%zu bytes of %zu arrived", trial->received[i], trial->written[i]);
}

static bool was_asked_for(const struct trial *trial, const Hp__Result *result)
{
    const struct call *call = trial->call;
    Hp__Code code = result->failure->code;
    /* A command that has got its signal is waited for. */
    bool may_lack_signal = result->outcome != HP__OUTCOME__STARTED || link_may_have_broken(call->plan.at) ||
                           time_for_news(call->plan.at) >= HP_ORDER_CONFIRMED_WITHIN / 2;

    return (code == HP__CODE__SPAWN && trial->refused) ||
           (code == HP__CODE__CANCELLED && call->interrupted && may_lack_signal) ||
           (code == HP__CODE__TIMEOUT && call->plan.ending == TIMES_OUT &&
            now() >= call->plan.at + call->plan.duration);
}

static void judge_failure(const struct trial *trial, const Hp__Result *result)
{
    const Hp__Failure *failure = result->failure;

    if (!was_asked_for(trial, result) && !failure_is_excused(trial, result))
        trial_violation(trial, "it was healthy, but failed: %s [%s]", failure->why,
                        hp_outcome_name(result->outcome));
    /* Only lost-after tells the target when to act. A frozen one cannot, and one below a frozen relay must
     * not. */
    if (failure->code == HP__CODE__LOST && world.lost_after > 0 && trial->running && !trial->stopped &&
        !any_agent_was_frozen(trial->call->plan.at))
        trial_violation(trial, "it was reported lost while it still ran");
}

void judge_result(const struct trial *trial, const Hp__Result *result)
{
    if (trial->reported_at)
        trial_violation(trial, "it has two results");
    if (result->outcome == (trial->ran ? HP__OUTCOME__NOT_STARTED : HP__OUTCOME__STARTED))
        trial_violation(trial, "it was wrongly reported as %s", hp_outcome_name(result->outcome));
    if (result->failure)
        judge_failure(trial, result);
    else if (trial->call->plan.kind == HP__REQUEST__KIND__RUN)
        judge_success(trial, result);
}

void judge_hang_up(const struct call *call)
{
    if (!agent_was_ended(call->plan.from, call->plan.at))
        violation("the agent hung up on call %" PRIu64, call->id);
}

/* An agent's processes, sessions and links end with it, and the sanitizer finds any that it has lost track
 * of. */
void judge_remains(void)
{
    HP_EACH (struct call, call, &calls, entry) {
        for (size_t i = 0; i < call->plan.count; i++) {
            if (call->trials[i].running)
                trial_violation(&call->trials[i], "it still runs");
            if (!call->ended && !call->trials[i].reported_at)
                trial_violation(&call->trials[i], "it has no result");
        }
        if (!call->ended)
            violation("call %" PRIu64 " has not ended", call->id);
    }
    for (size_t i = 0; i < world.host_count; i++)
        if (world.hosts[i].agents.count > 0)
            violation("an agent is left on %s", world.hosts[i].name);
    if (world.timers.count > 0)
        violation("a connection is left");
}
