#include "protocol/base/timer.h"

#include <stdlib.h>

#include "protocol/base/memory.h"

static bool earlier(const struct hp_timer *a, const struct hp_timer *b)
{
    return a->at != b->at ? a->at < b->at : a->serial < b->serial;
}

static void put(struct hp_timer *timer, size_t position)
{
    timer->timers->heap[position] = timer;
    timer->position = position;
}

/* Moves the timer up or down from the hole at `position` to where it belongs. */
static void settle(struct hp_timer *timer, size_t position)
{
    struct hp_timer **heap = timer->timers->heap;
    size_t count = timer->timers->count;

    for (; position > 1 && earlier(timer, heap[position / 2]); position /= 2)
        put(heap[position / 2], position);
    for (size_t child; (child = 2 * position) <= count; position = child) {
        if (child < count && earlier(heap[child + 1], heap[child]))
            child++;
        if (!earlier(heap[child], timer))
            break;
        put(heap[child], position);
    }
    put(timer, position);
}

void hp_timer_by(struct hp_timer *timer, hp_time at)
{
    struct hp_timers *timers = timer->timers;

    if (at == HP_NEVER || (timer->position && timer->at <= at))
        return;
    if (timers->count + 2 > timers->capacity) {
        timers->capacity = 2 * timers->capacity + 8;
        timers->heap = hp_realloc(timers->heap, timers->capacity * sizeof(struct hp_timer *));
    }
    timer->at = at;
    timer->serial = timers->serial++;
    settle(timer, timer->position ? timer->position : ++timers->count);
}

void hp_timer_soon(struct hp_timer *timer)
{
    hp_timer_by(timer, timer->timers->now);
}

void hp_timer_cancel(struct hp_timer *timer)
{
    if (!timer->position)
        return;
    struct hp_timer *last = timer->timers->heap[timer->timers->count--];
    if (last != timer)
        settle(last, timer->position);
    timer->position = 0;
}

bool hp_timer_reached(struct hp_timer *timer, hp_time at)
{
    if (at <= timer->timers->now)
        return true;
    hp_timer_by(timer, at);
    return false;
}

void hp_timers_fire(struct hp_timers *timers)
{
    while (hp_timers_next(timers) <= timers->now) {
        struct hp_timer *timer = timers->heap[1];
        hp_timer_cancel(timer);
        timer->callback(timer->item);
    }
}

hp_time hp_timers_next(const struct hp_timers *timers)
{
    return timers->count > 0 ? timers->heap[1]->at : HP_NEVER;
}

void hp_timers_free(struct hp_timers *timers)
{
    free(timers->heap);
}
