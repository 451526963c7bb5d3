#include "agent/spawn/termination.h"

#include <signal.h>

#include "system/os.h"

#define LOOK_EVERY (20 * HP_MILLISECOND) /* Only the deaths of its own children wake a process. */
/* One that is left then is another user's, or stuck in the kernel. */
#define KILL_WORKS_WITHIN (2 * HP_SECOND)

void hp_termination_begin(struct hp_termination *termination, hp_time grace)
{
    if (!termination->begun) {
        termination->begun = true;
        termination->kill_at = HP_NEVER;
        hp_sweep(SIGTERM, termination->spare, termination->context);
    }
    if (grace != HP_NEVER)
        termination->kill_at = HP_MIN(termination->kill_at, hp_clock() + grace);
}

bool hp_termination_goes_on(struct hp_termination *termination, hp_time *due)
{
    hp_time now = hp_clock();
    int signal = now >= termination->kill_at ? SIGKILL : 0;
    size_t left = 0;

    /* A walk can miss a process that moves to us while it goes on, so look twice. */
    for (int walk = 0; walk < 2 && left == 0; walk++)
        left = hp_sweep(signal, termination->spare, termination->context);
    termination->killed |= left > 0 && signal == SIGKILL;
    if (left == 0 || now - KILL_WORKS_WITHIN >= termination->kill_at)
        return false;
    if (termination->kill_at != HP_NEVER)
        *due = HP_MIN(*due, now + LOOK_EVERY);
    return true;
}
