/* Timers on a clock that the caller advances.
 *
 * Each object of the protocol has one timer, whose callback looks at the object's state, does what is due
 * and sets the timer again. Everything else only changes state and calls hp_timer_soon. So decisions are
 * made in one place, and nothing is freed under a caller's feet. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef int64_t hp_time; /* Microseconds. */
#define HP_MILLISECOND ((hp_time)1000)
#define HP_SECOND ((hp_time)1000000)
#define HP_NEVER INT64_MAX

static inline double hp_seconds(hp_time time)
{
    return (double)time / (double)HP_SECOND;
}

/* Starts zeroed. */
struct hp_timers {
    hp_time now;
    struct hp_timer **heap;
    size_t count, capacity;
    uint64_t serial;
};

/* Set the first three fields, and zero the rest. */
struct hp_timer {
    struct hp_timers *timers;
    void (*callback)(void *item);
    void *item;
    hp_time at;
    uint64_t serial; /* Timers that are due together fire in the order in which they were set. */
    size_t position; /* In the heap, from 1; 0 while not set. */
};

void hp_timer_by(struct hp_timer *timer, hp_time at); /* Fires at `at`, unless already set for earlier. */
void hp_timer_soon(struct hp_timer *timer);
void hp_timer_cancel(struct hp_timer *timer);

/* Whether `at` has come. If not, the timer will fire by then. */
bool hp_timer_reached(struct hp_timer *timer, hp_time at);

void hp_timers_fire(struct hp_timers *timers); /* All that are due, and all that those make due. */
hp_time hp_timers_next(const struct hp_timers *timers);
void hp_timers_free(struct hp_timers *timers);
