/* An agent's recent events, of every level. They are always recorded: a rare fault is never there when one
 * looks for it. The oldest are forgotten. */
#pragma once

#include <stdarg.h>

#include "protocol/base/buffer.h"
#include "protocol/base/memory.h"
#include "protocol/trace/topic.h"

enum { HP_RECORDER_SIZE = 1 << 20, HP_LONGEST_EVENT_TEXT = 640 };

/* Starts zeroed. */
struct hp_recorder {
    struct hp_buffer older, newer;
};

/* An event is kept for one seat, whose origin alone may ask for it. Our own tree's seat is 0. */
void hp_recorder_add(struct hp_recorder *recorder, uint64_t seat, const Hp__Event *event);
void hp_recorder_free(struct hp_recorder *recorder);

/* Adds the seat's events that the query asks for to `trace`, whose owner frees them with hp_message_free. */
void hp_recorder_find(const struct hp_recorder *recorder, uint64_t seat, const Hp__Query *query,
                      Hp__Trace *trace);

/* A query for one of our own launches, or else for the `count` latest, with the time around them. */
Hp__Query hp_recorder_query(const struct hp_recorder *recorder, uint64_t launch, size_t count);

Hp__Trace *hp_trace_new(void);
void hp_trace_take(Hp__Trace *trace, Hp__Event *event);

/* An event whose text is valid until the next call. */
Hp__Event hp_event_format(struct hp_topic topic, const char *format, va_list arguments);
