/* Tells the out-of-memory killer's work from another SIGKILL, by the kernel's count of its victims. */
#pragma once

#include <stdbool.h>

#include "protocol/base/timer.h"

/* A look costs a tenth of a launch, so the first may wait. */
#define HP_MEMORY_LASTS (250 * HP_MILLISECOND)

/* Starts zeroed, but for `due`. */
struct hp_oom_watch {
    hp_time due;
    bool has_looked;
    unsigned long long victims[2]; /* At the last two looks, since a death may be noticed after the next. */
};

/* Does nothing before it is due. Returns when that is next. */
hp_time hp_oom_look(struct hp_oom_watch *watch);
bool hp_oom_killed(const struct hp_oom_watch *watch, int wait_status);
