/* What happens at this end of an origin's tree. It is recorded here, and travels only when asked for. */
#include "protocol/seat/seat.h"

#define CLOCKS_DRIFT_BY_ONE_IN 5000

/* Each start says when it was sent. The one that travelled fastest tells the origin's clock best. */
void hp_seat_read_clock(struct hp_seat *seat, hp_time sent_at)
{
    hp_time now = seat->node->clock, drift = (now - seat->lead_read_at) / CLOCKS_DRIFT_BY_ONE_IN;

    seat->lead = seat->lead_read_at ? HP_MIN(now - sent_at, seat->lead + drift) : now - sent_at;
    seat->lead_read_at = now;
}

static hp_time lead_of(const struct hp_seat *seat)
{
    if (seat == seat->node->root)
        return 0;
    return seat->lead_read_at ? seat->lead : seat->clock_offset;
}

void hp_seat_record(struct hp_seat *seat, Hp__Event *event, uint32_t levels)
{
    event->time = seat->node->clock;
    event->remote = true;
    if (seat == seat->node->root)
        event->host = seat->node->host;
    if (event->launch != 0 || event->command == 0)
        hp_recorder_add(&seat->node->recorder, seat->id, event);
    event->time -= lead_of(seat);
    if (hp_levels_show(levels, (struct hp_topic){ event->subsystem, event->level }))
        hp_seat_tell(seat, event->command, HP_MESSAGE(REMOTE_EVENT, remote_event, event));
}

void hp_seat_note(struct hp_seat *seat, struct hp_topic topic, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    Hp__Event event = hp_event_format(topic, format, arguments);
    va_end(arguments);
    hp_seat_record(seat, &event, 0);
}

void hp_seat_note_pause(struct hp_seat *seat, hp_time length)
{
    hp_seat_note(seat, HP_TOPIC(TREE, 1), "the agent has not run for %.1f s: it was stopped, or swapped out",
                 hp_seconds(length));
}

void hp_seat_answer_query(struct hp_seat *seat, uint64_t id, const Hp__Query *query)
{
    Hp__Trace *trace = hp_trace_new();
    Hp__Query ours = *query;

    ours.since += lead_of(seat);
    ours.until += lead_of(seat);
    hp_recorder_find(&seat->node->recorder, seat->id, &ours, trace);
    for (size_t i = 0; i < trace->n_events; i++)
        trace->events[i]->time -= lead_of(seat);
    hp_seat_tell(seat, id, HP_MESSAGE(TRACE, trace, trace));
    hp_message_free(trace);
}
