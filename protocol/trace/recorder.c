#include "protocol/trace/recorder.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "protocol/base/text.h"
#include "protocol/base/timer.h"

#define CAUSES_PRECEDE_BY (5 * HP_SECOND)

/* Goes before each packed event, so that a search unpacks only what it finds. */
struct heading {
    uint64_t seat, launch, host_hash;
    hp_time time;
    size_t size;
};

struct walk {
    const struct hp_recorder *recorder;
    size_t offset;
    struct heading heading;
    const uint8_t *packed;
};

Hp__Event hp_event_format(struct hp_topic topic, const char *format, va_list arguments)
{
    static char text[HP_LONGEST_EVENT_TEXT];
    Hp__Event event = HP__EVENT__INIT;

    vsnprintf(text, sizeof text, format, arguments);
    event.text = text;
    event.subsystem = topic.subsystem;
    event.level = topic.level;
    return event;
}

static uint64_t hash_of(const char *host)
{
    return hp_hash(0, host, strlen(host));
}

void hp_recorder_add(struct hp_recorder *recorder, uint64_t seat, const Hp__Event *event)
{
    struct heading heading = { seat, event->launch, hash_of(event->host), event->time,
                               hp__event__get_packed_size(event) };

    if (recorder->newer.length + sizeof heading + heading.size > HP_RECORDER_SIZE / 2) {
        struct hp_buffer oldest = recorder->older;
        recorder->older = recorder->newer;
        recorder->newer = oldest;
        hp_buffer_drop(&recorder->newer, oldest.length);
    }
    hp_buffer_add(&recorder->newer, &heading, sizeof heading);
    recorder->newer.length += hp__event__pack(event, hp_buffer_reserve(&recorder->newer, heading.size));
}

void hp_recorder_free(struct hp_recorder *recorder)
{
    hp_buffer_free(&recorder->older);
    hp_buffer_free(&recorder->newer);
}

static bool step(struct walk *walk)
{
    const struct hp_buffer *older = &walk->recorder->older, *newer = &walk->recorder->newer;

    if (walk->offset == older->length + newer->length)
        return false;
    const uint8_t *at = walk->offset < older->length ? older->bytes + walk->offset
                                                     : newer->bytes + (walk->offset - older->length);
    memcpy(&walk->heading, at, sizeof walk->heading);
    walk->packed = at + sizeof walk->heading;
    walk->offset += sizeof walk->heading + walk->heading.size;
    return true;
}

Hp__Trace *hp_trace_new(void)
{
    Hp__Trace *trace = hp_alloc(sizeof *trace);

    hp__trace__init(trace);
    return trace;
}

void hp_trace_take(Hp__Trace *trace, Hp__Event *event)
{
    trace->events = hp_grow(trace->events, trace->n_events, sizeof(Hp__Event *));
    trace->events[trace->n_events++] = event;
}

void hp_recorder_find(const struct hp_recorder *recorder, uint64_t seat, const Hp__Query *query,
                      Hp__Trace *trace)
{
    uint64_t host_hash = hash_of(query->host);

    for (struct walk walk = { .recorder = recorder }; step(&walk);) {
        const struct heading *heading = &walk.heading;
        bool wanted = heading->launch ? heading->launch >= query->first && heading->launch <= query->last
                                      : heading->time >= query->since && heading->time <= query->until;
        if (wanted && heading->seat == seat && (!*query->host || heading->host_hash == host_hash))
            hp_trace_take(trace, hp_allocated(hp__event__unpack(NULL, heading->size, walk.packed)));
    }
}

/* Launches are numbered as they begin, so each new one is the highest so far. */
static uint64_t first_of_latest(const struct hp_recorder *recorder, size_t count)
{
    struct hp_buffer launches = { 0 };
    uint64_t highest = 0, first = 1;

    for (struct walk walk = { .recorder = recorder }; step(&walk);) {
        if (walk.heading.seat == 0 && walk.heading.launch > highest) {
            highest = walk.heading.launch;
            hp_buffer_add(&launches, &highest, sizeof highest);
        }
    }
    if (count > 0 && launches.length > count * sizeof first)
        memcpy(&first, launches.bytes + launches.length - count * sizeof first, sizeof first);
    hp_buffer_free(&launches);
    return first;
}

Hp__Query hp_recorder_query(const struct hp_recorder *recorder, uint64_t launch, size_t count)
{
    Hp__Query query = HP__QUERY__INIT;

    query.first = launch ? launch : first_of_latest(recorder, count);
    query.last = launch ? launch : UINT64_MAX;
    query.since = HP_NEVER / 2;
    for (struct walk walk = { .recorder = recorder }; step(&walk);) {
        if (walk.heading.seat != 0 || walk.heading.launch < query.first || walk.heading.launch > query.last)
            continue;
        query.since = HP_MIN(query.since, walk.heading.time - CAUSES_PRECEDE_BY);
        query.until = walk.heading.time;
    }
    return query;
}
