/* The origin's recent events. They are always recorded: a rare fault is never there when one looks for it. */
#include <stdarg.h>
#include <stdio.h>

#include "protocol/origin/private.h"

enum { EVENTS_KEPT = 2048 };

struct event {
    hp_time clock;
    char host[48], text[200];
};

struct hp_trace {
    size_t recorded;
    struct event ring[EVENTS_KEPT];
};

static const struct event *record(struct hp_origin *origin, const char *host, const char *format,
                                  va_list arguments)
{
    if (!origin->trace)
        origin->trace = hp_alloc(sizeof *origin->trace);
    struct event *event = &origin->trace->ring[origin->trace->recorded++ % EVENTS_KEPT];
    event->clock = origin->node->clock;
    snprintf(event->host, sizeof event->host, "%s", host);
    vsnprintf(event->text, sizeof event->text, format, arguments);
    return event;
}

static void show(const struct hp_call *call, const struct event *event)
{
    Hp__Event shown = HP__EVENT__INIT;

    if (!call->client || call->caller->settings.verbose == 0)
        return;
    shown.time = event->clock - call->began_at;
    shown.host = (char *)event->host;
    shown.text = (char *)event->text;
    hp_link_send_trailer(call->client, 0, HP_MESSAGE(EVENT, event, &shown));
}

void hp_note(struct hp_origin *origin, const char *host, const struct hp_list *runs, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    const struct event *event = record(origin, host, format, arguments);
    va_end(arguments);
    for (const struct hp_entry *at = runs && origin->verbose_calls ? runs->first : NULL; at; at = at->next)
        show(((const struct hp_run *)at->item)->call, event);
}

void hp_run_note(struct hp_run *run, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    show(run->call, record(run->call->origin, run->host, format, arguments));
    va_end(arguments);
}

void hp_trace_send(const struct hp_call *call)
{
    const struct hp_trace *trace = call->origin->trace;
    size_t recorded = trace ? trace->recorded : 0;

    for (size_t i = recorded - HP_MIN(recorded, EVENTS_KEPT); i < recorded; i++)
        show(call, &trace->ring[i % EVENTS_KEPT]);
}
