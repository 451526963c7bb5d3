/* What a target says of a run: that it has refused it or started it, its streams, and its exit. */
#include <inttypes.h>

#include "protocol/origin/private.h"

enum { MOST_LATE_STARTS = 64 };

static void refused(struct hp_run *run, const Hp__Refusal *refusal)
{
    struct hp_member *member = run->member;
    struct hp_error error = hp_error_unpack(refusal->failure);

    run->state = HP_RUN_WAITING;
    if (error.code == HP__CODE__LATE && run->late_starts == MOST_LATE_STARTS) {
        hp_run_fail(run, &(struct hp_error){ HP__CODE__SPAWN, "each start reaches its agent too late" });
    } else if (error.code == HP__CODE__LATE) {
        hp_run_note(run, HP_TOPIC(COMMAND, 1), "%s; sending it again", error.why);
        run->late_starts++;
        member->clock_echo = refusal->clock;
        member->clock_heard = member->origin->node->clock;
        member->sync_due = !hp_is_root(member);
    } else if (error.code == HP__CODE__RELOGIN || error.code == HP__CODE__RETIRED) {
        if (error.code == HP__CODE__RETIRED)
            hp_member_leaving(member, true);
        else
            hp_member_expire(member, run->sent_at);
        error.code = HP__CODE__SPAWN;
        hp_run_find_another_agent(run, &error);
    } else {
        hp_run_fail(run, &error);
    }
    hp_run_repeat(run);
}

static void exited(struct hp_run *run, const Hp__Exit *exit)
{
    /* After a gap in the output, the coming Sync brings the rest, and the exit again. */
    for (size_t i = 0; i < HP_OUTPUTS; i++)
        if (exit->n_lengths != HP_OUTPUTS || exit->lengths[i] != run->outputs[i].received)
            return;
    run->status = HP_MIN(exit->status, 255);
    run->signal = HP_MIN(exit->signal, 127);
    run->ended = run->exited = true;
    run->call->answered_at = hp_now(run->call->origin);
    run->usage = exit->usage ? hp_message_copy(exit->usage) : NULL;
    run->out_of_memory = exit->out_of_memory;
    run->killed = exit->killed;
    if (exit->failure) {
        struct hp_error error = hp_error_unpack(exit->failure);
        hp_fail(&run->failure, error.code, "%s", error.why);
    }
    hp_timer_soon(&run->timer);
}

static void receive_stream(struct hp_run *run, const struct hp_frame *frame)
{
    struct hp_call *call = run->call;
    struct hp_frame fresh = *frame;

    if (frame->stream == HP_CONTROL) {
        hp_cursor_ack(&run->control_cursor, &run->control, frame->offset);
        hp_source_trim(&run->control, run->control_cursor.acked);
        if (run->control.kept.length == 0)
            run->ordered_at = HP_NEVER;
    } else if (frame->stream == HP_STDIN) {
        hp_cursor_ack(&run->input_cursor, &call->input, frame->offset);
        run->input_closed |= frame->type == HP_FRAME_END;
        hp_timer_soon(&call->timer);
    } else if (frame->type != HP_FRAME_ACK &&
               hp_sink_accept(&run->outputs[frame->stream], &fresh, call->window)) {
        fresh.id = run->index;
        hp_link_send(call->client, &fresh, NULL);
    }
}

void hp_run_receive(struct hp_run *run, const struct hp_frame *frame, const Hp__Message *message)
{
    Hp__Message__BodyCase kind = message ? message->body_case : HP__MESSAGE__BODY__NOT_SET;
    bool in_stream = frame->type > HP_FRAME_TRAILER;

    if (run->ended || !hp_run_is_sent(run))
        return;
    if (kind == HP__MESSAGE__BODY_STARTED || kind == HP__MESSAGE__BODY_EXIT ||
        (in_stream && frame->stream <= HP_STDERR)) {
        if (run->state == HP_RUN_SENT && kind != HP__MESSAGE__BODY_EXIT)
            hp_run_note(run, HP_TOPIC(COMMAND, 1), "command %" PRIu64 " started", run->call->launch);
        if (run->state == HP_RUN_SENT)
            hp_run_enter(run, HP__PHASE__IN_RUN);
        run->state = HP_RUN_STARTED;
    }
    if (in_stream)
        receive_stream(run, frame);
    else if (kind == HP__MESSAGE__BODY_EXIT)
        exited(run, message->exit);
    else if (kind == HP__MESSAGE__BODY_REMOTE_EVENT)
        hp_run_show_remote(run, message->remote_event);
    else if (kind == HP__MESSAGE__BODY_NOTICE && hp_run_request(run)->launcher_daemon)
        hp_watch_send_notice(run, message->notice);
    else if (kind == HP__MESSAGE__BODY_REFUSAL && run->state == HP_RUN_SENT && frame->offset == run->attempt)
        refused(run, message->refusal);
}
