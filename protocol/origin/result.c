/* How a run has ended, as its caller and the trace are told. */
#include <stdlib.h>

#include "protocol/origin/private.h"

static Hp__Outcome outcome_of(const struct hp_run *run)
{
    if (run->state == HP_RUN_STARTED)
        return HP__OUTCOME__STARTED;
    if (run->failure.code == HP__CODE__SHELL) /* Something has run there, and would at each new try. */
        return HP__OUTCOME__UNKNOWN;
    return run->state == HP_RUN_SENT ? HP__OUTCOME__UNKNOWN : HP__OUTCOME__NOT_STARTED;
}

static void send_failure_as_notice(const struct hp_run *run)
{
    Hp__Event notice = HP__EVENT__INIT;
    char *description = hp_error_describe(&run->failure, run->host, outcome_of(run));

    notice.host = run->call->origin->node->host;
    notice.text = hp_format("reports: %s", description);
    hp_watch_send_notice(run, &notice);
    free(notice.text);
    free(description);
}

/* The words for most failures tell the phase. These can strike in any. */
static void name_phase(struct hp_run *run)
{
    struct hp_error cause = run->failure;
    bool any_phase =
        cause.code == HP__CODE__TIMEOUT || cause.code == HP__CODE__DEAD || cause.code == HP__CODE__LOST;

    if (!any_phase || run->phase == HP__PHASE__IN_RUN || hp_run_request(run)->patience > 0)
        return;
    run->failure.code = HP__CODE__NONE;
    hp_fail(&run->failure, cause.code, "%s, in phase \"%s\"", cause.why, hp_phase_name(run->phase));
}

/* We can end only the ssh that stands for such a command. */
static void mention_plain_ssh(struct hp_run *run)
{
    struct hp_error cause = run->failure;

    if (!run->through_ssh || !run->interrupted || run->state < HP_RUN_SENT)
        return;
    run->failure.code = HP__CODE__NONE;
    hp_fail(&run->failure, cause.code ? cause.code : HP__CODE__CANCELLED,
            "%s%sit has no agent, so only ssh was ended, and the command may still be running there",
            cause.why, cause.code ? "; " : "");
}

/* A launch's task exits as a shell would for a rank that a signal has killed. */
static bool may_have_lost_a_rank(const struct hp_run *run)
{
    return hp_run_request(run)->is_task && run->status > 128 && run->status < 255 && !run->interrupted;
}

void hp_run_abandon(struct hp_run *run)
{
    struct hp_error error = { HP__CODE__CANCELLED, "the caller has gone" };
    Hp__Failure failure = hp_error_pack(&error);
    Hp__Result result = HP__RESULT__INIT;

    result.failure = &failure;
    result.outcome = outcome_of(run);
    hp_run_note_end(run, &result);
}

void hp_run_finish(struct hp_run *run)
{
    name_phase(run);
    mention_plain_ssh(run);
    Hp__Failure failure = hp_error_pack(&run->failure);
    Hp__Result result = HP__RESULT__INIT;

    if (failure.code != HP__CODE__NONE && failure.code != HP__CODE__CANCELLED && hp_run_request(run)->unheard)
        send_failure_as_notice(run);
    result.host = run->index >= hp_run_request(run)->n_hosts ? run->host : "";
    result.status = run->status;
    result.signal = run->signal;
    result.failure = failure.code != HP__CODE__NONE ? &failure : NULL;
    result.outcome = outcome_of(run);
    result.busy = run->member && run->member->busy && hp_run_request(run)->kind == HP__REQUEST__KIND__DOWN;
    result.phase = run->phase;
    result.usage = run->usage;
    result.out_of_memory = run->out_of_memory;
    result.killed = run->killed;
    hp_run_note_end(run, &result);
    run->call->trace_due |= run->call->client && hp_run_request(run)->saves_trace &&
                            (hp_failure_is_traced(result.failure) || may_have_lost_a_rank(run));
    if (run->call->client)
        hp_link_send_trailer(run->call->client, run->index, HP_MESSAGE(RESULT, result, &result));
    else if (run->state != HP_RUN_HELD)
        hp_introduction_answer(run);
    if (result.failure || result.status != 0 || result.signal != 0)
        hp_call_run_failed(run->call, run);
    hp_run_free(run);
}
