/* The origin's events: each is recorded, and shown to the callers who listen for it. */
#include <inttypes.h>
#include <stdlib.h>

#include "protocol/origin/private.h"

static void show(const struct hp_call *call, const Hp__Event *event)
{
    if (!call->client ||
        !hp_levels_show(call->caller->settings.verbose, (struct hp_topic){ event->subsystem, event->level }))
        return;
    struct hp_frame frame = hp_message_frame(0, HP_MESSAGE(EVENT, event, (Hp__Event *)event));
    frame.type = HP_FRAME_TRAILER;
    hp_link_send_if_room(call->client, &frame);
}

static void show_followers(const struct hp_origin *origin, const Hp__Event *event)
{
    HP_EACH (struct hp_call, call, &origin->followers, in_followers)
        show(call, event);
}

static void record(struct hp_origin *origin, const Hp__Event *event)
{
    hp_recorder_add(&origin->node->recorder, 0, event);
    show_followers(origin, event);
}

void hp_note_about(struct hp_origin *origin, const char *host, const struct hp_list *runs,
                   struct hp_topic topic, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    Hp__Event event = hp_event_format(topic, format, arguments);
    va_end(arguments);
    event.time = origin->node->clock;
    event.host = (char *)host;
    record(origin, &event);
    for (const struct hp_entry *at = runs && origin->verbose_calls ? runs->first : NULL; at; at = at->next)
        show(((const struct hp_run *)at->item)->call, &event);
}

static void stamp(const struct hp_run *run, Hp__Event *event)
{
    event->launch = run->call->launch;
    event->command = run->id;
    event->time = run->call->origin->node->clock;
    event->host = run->host;
}

/* A call that only looks leaves no trace: `top` would soon crowd out all else. */
static void record_for_run(const struct hp_run *run, const Hp__Event *event)
{
    if (event->launch != 0 || run->call->parent)
        record(run->call->origin, event);
    show(run->call, event);
}

void hp_run_note(const struct hp_run *run, struct hp_topic topic, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    Hp__Event event = hp_event_format(topic, format, arguments);
    va_end(arguments);
    stamp(run, &event);
    record_for_run(run, &event);
}

void hp_run_show_remote(const struct hp_run *run, const Hp__Event *remote)
{
    Hp__Event event = *remote;

    event.host = run->host;
    event.remote = true;
    event.summary = NULL;
    show(run->call, &event);
    if (run->call->launch != 0)
        show_followers(run->call->origin, &event);
}

uint32_t hp_run_levels(const struct hp_run *run)
{
    uint32_t levels = hp_run_settings(run)->verbose;

    HP_EACH (struct hp_call, call, &run->call->origin->followers, in_followers)
        levels |= call->caller->settings.verbose;
    return levels;
}

void hp_run_enter(struct hp_run *run, Hp__Phase phase)
{
    hp_time now = run->call->origin->node->clock;

    run->phases[run->phase] += now - run->phase_since;
    run->phase = phase;
    run->phase_since = now;
}

Hp__Event *hp_run_summarize(struct hp_run *run, const Hp__Result *result)
{
    static Hp__Summary summary;
    static Hp__Event event;

    hp_run_enter(run, run->phase);
    hp__summary__init(&summary);
    summary.program = hp_run_request(run)->program;
    summary.result = (Hp__Result *)result;
    summary.phase = run->phase;
    summary.phases = run->phases;
    summary.n_phases = HP_PHASES;
    hp__event__init(&event);
    stamp(run, &event);
    event.subsystem = HP__SUBSYSTEM__COMMAND;
    event.level = 1;
    event.seat = run->member ? run->member->seat : 0;
    event.summary = &summary;
    return &event;
}

void hp_run_note_end(struct hp_run *run, const Hp__Result *result)
{
    if (!run->call->parent)
        record_for_run(run, hp_run_summarize(run, result));
}

void hp_call_show_past(const struct hp_call *call)
{
    Hp__Query query = HP__QUERY__INIT;
    Hp__Trace *past = hp_trace_new();

    query.last = UINT64_MAX;
    query.until = HP_NEVER;
    hp_recorder_find(&call->origin->node->recorder, 0, &query, past);
    for (size_t i = 0; i < past->n_events; i++)
        show(call, past->events[i]);
    hp_message_free(past);
}
