/* What the agent sends in a call goes to the listener, or else to the display. */
#include "proxy/call/private.h"
#include "proxy/fatal.h"
#include "proxy/launcher.h"
#include "proxy/outlet.h"
#include "proxy/request.h"
#include "proxy/signals.h"
#include "proxy/system_ssh.h"
#include "proxy/trace/log.h"
#include "proxy/words.h"
#include "system/os.h"

bool hp_call_is_held_up(const struct hp_call *call, enum hp_stream stream)
{
    if (!call->listener.only_stderr_waits)
        return hp_outlet_is_full(stream);
    return stream == HP_STDERR && (hp_outlet_is_full(HP_STDOUT) || hp_outlet_is_full(HP_STDERR));
}

void hp_call_acknowledge(struct hp_call *call, size_t host, enum hp_stream stream)
{
    struct hp_sink *sink = &call->hosts[host].outputs[stream];

    if (hp_call_is_held_up(call, stream))
        call->acks_owed[stream] = true;
    else if (hp_sink_ack_due(sink, call->window))
        hp_link_send(
            call->agent,
            &(struct hp_frame){ .type = HP_FRAME_ACK, .stream = stream, .id = host, .offset = sink->acked },
            NULL);
}

static void hand_over_if_ssh_could_do_it(const struct hp_call *call, const struct hp_error *error)
{
    const struct hp_command_line *line = call->line;
    bool needs_prompt = error->code == HP__CODE__DENIED || error->code == HP__CODE__KEY_UNKNOWN;
    bool beyond_agents =
        hp_error_leaves_ssh(error) || error->code == HP__CODE__FORWARDING || error->code == HP__CODE__LOCAL;

    if (line->action != HP_SSH_FORM || !hp_settings_allow_ssh(&line->config.settings) ||
        call->inlet.sent > 0 || call->display.interrupted ||
        !(beyond_agents || (needs_prompt && hp_ssh_could_prompt(line))))
        return;
    hp_outlets_drain();
    hp_signals_restore();
    hp_ssh_hand_over(line, error->why);
}

/* With one call for all of Hydra's proxies, the others would wait for a failed one for ever. */
static void tell_hydra_of_failure(struct hp_call *call)
{
    if (!call->line->index_variable || !call->display.failed || call->hydra_told)
        return;
    call->hydra_told = true;
    hp_outlets_drain();
    hp_launcher_call_failed(&call->line->words, true); /* On another of its hosts. */
}

static void take_trace(struct hp_call *call, const Hp__Trace *trace)
{
    if (call->listener.trace)
        call->listener.trace(call->listener.context, trace);
    else
        hp_saved_trace_write(call->trace, call->line, trace);
    tell_hydra_of_failure(call);
}

static void take_result(struct hp_call *call, size_t host, const Hp__Result *sent)
{
    const struct hp_strings *hosts = &call->line->hosts;
    Hp__Result own = *sent, *result = &own;
    bool is_traced =
        hp_failure_is_traced(result->failure) && hp_request_saves_trace(call->line) && host < hosts->count;

    if (result->failure && result->outcome == HP__OUTCOME__NOT_STARTED) {
        struct hp_error error = hp_error_unpack(result->failure);
        hand_over_if_ssh_could_do_it(call, &error);
    }
    call->may_have_started |= result->outcome != HP__OUTCOME__NOT_STARTED;
    char *saved_in = is_traced ? hp_saved_trace_add(call->trace, call->line, hosts->at[host], result) : NULL;
    result->trace = saved_in ? saved_in : "";
    if (host < hosts->count)
        call->hosts[host].finished = true;
    if (call->listener.result)
        call->listener.result(call->listener.context, host, result);
    else
        hp_display_result(&call->display, host, result);
    if (!is_traced) /* Hydra's end may be ours too, so the trace goes first. */
        tell_hydra_of_failure(call);
}

void hp_call_give_up(struct hp_call *call, const struct hp_error *error, Hp__Outcome outcome)
{
    Hp__Failure failure = hp_error_pack(error);
    Hp__Result result = HP__RESULT__INIT;

    hp_close(&call->fd);
    call->done = true;
    result.host = (char *)hp_host_name();
    result.failure = &failure;
    for (size_t i = 0; i < HP_MAX(call->line->hosts.count, 1); i++) {
        const struct hp_call_host *host = &call->hosts[i];
        result.outcome = host->outputs[HP_STDOUT].consumed + host->outputs[HP_STDERR].consumed > 0
                             ? HP__OUTCOME__STARTED
                             : outcome;
        if (!host->finished)
            take_result(call, i, &result);
    }
}

/* A source that cannot be read is no host's failure. The agent sees us go, and cleans up. */
static void answer_fetch(struct hp_call *call, uint64_t feed, const Hp__Fetch *fetch)
{
    struct hp_error error = { 0 };

    if (call->done || hp_supply_answer(call->listener.supply, feed, fetch, call->agent, &error) == 0)
        return;
    hp_say("%s", error.why);
    call->display.status = HP_EXIT_FAILURE;
    call->done = true;
}

static void take_message(struct hp_call *call, size_t host, const Hp__Message *message)
{
    struct hp_error error;

    switch (message->body_case) {
    case HP__MESSAGE__BODY_RESULT:
        take_result(call, host, message->result);
        break;
    case HP__MESSAGE__BODY_EVENT:
        if (hp_outlets_are_swamped())
            break;
        if (call->listener.event)
            call->listener.event(call->listener.context, message->event);
        else
            hp_log_event(message->event);
        break;
    case HP__MESSAGE__BODY_TRACE:
        take_trace(call, message->trace);
        break;
    case HP__MESSAGE__BODY_NOTICE:
        if (hp_outlets_are_swamped())
            break;
        if (call->listener.notice)
            call->listener.notice(call->listener.context, message->notice);
        else
            hp_say("%s %s (%s)", message->notice->host, message->notice->text,
                   hp_local_date(hp_wall_time(hp_clock())).text);
        break;
    case HP__MESSAGE__BODY_FETCH:
        answer_fetch(call, host, message->fetch);
        break;
    case HP__MESSAGE__BODY_STATUS:
        call->listener.status(call->listener.context, message->status);
        break;
    case HP__MESSAGE__BODY_REFUSAL:
        error = hp_error_unpack(message->refusal->failure);
        error.code = HP__CODE__LOCAL;
        hp_call_give_up(call, &error, HP__OUTCOME__NOT_STARTED);
        break;
    default:
        call->retry = message->body_case == HP__MESSAGE__BODY_RETRY;
        call->done = true;
    }
}

static void on_frame(void *owner, const struct hp_frame *frame, const Hp__Message *message,
                     struct hp_path *path)
{
    struct hp_call *call = owner;

    (void)path;
    call->heard = true;
    if (message) {
        take_message(call, frame->id, message);
    } else if (frame->stream == HP_CONTROL) {
        call->acknowledge_by = HP_NEVER;
    } else if (frame->stream == HP_STDIN) {
        hp_inlet_credit(&call->inlet, frame);
    } else if (frame->type == HP_FRAME_DATA) {
        if (call->listener.output)
            call->listener.output(call->listener.context, frame->id, frame->stream, frame->payload,
                                  frame->length);
        else
            hp_display_output(&call->display, frame->id, frame->stream, frame->payload, frame->length);
        call->hosts[frame->id].outputs[frame->stream].consumed += frame->length;
        hp_call_acknowledge(call, frame->id, frame->stream);
    } else if (frame->stream == HP_STDOUT && !call->listener.output && hp_display_is_direct(&call->display)) {
        hp_outlet_end_stdout();
    }
}

static void on_closed(void *owner, const struct hp_error *error)
{
    hp_call_give_up(owner, error, HP__OUTCOME__UNKNOWN);
}

struct hp_link *hp_call_link_new(struct hp_call *call)
{
    static const struct hp_link_owner callbacks = { .received = on_frame, .closed = on_closed };

    return hp_link_new(&callbacks, call);
}
