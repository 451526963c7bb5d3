/* Ends this process's descendants: first with TERM, and once their grace has run out, with KILL. */
#pragma once

#include "agent/spawn/sweep.h"
#include "protocol/base/timer.h"

/* Set `spare` and `context`, and zero the rest. */
struct hp_termination {
    hp_spare *spare;
    const void *context;
    bool begun;
    bool killed; /* Some process had to be sent KILL. */
    hp_time kill_at;
};

/* Sends TERM, the first time only. A grace of HP_NEVER means no KILL, until a later call gives a shorter one.
 */
void hp_termination_begin(struct hp_termination *termination, hp_time grace);

/* Returns false once none is left, or KILL has not helped. Call it again whenever a child has ended, and by
 * `due`, which it only lowers. */
bool hp_termination_goes_on(struct hp_termination *termination, hp_time *due);
