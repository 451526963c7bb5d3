/* Tells the out-of-memory killer's work from another SIGKILL, by the kernel's count of its victims. */
#pragma once

#include <stdbool.h>

#include "protocol/base/timer.h"

/* Starts zeroed. */
struct hp_oom_watch {
    hp_time due;
    unsigned long long victims[2]; /* At the last two looks, since a death may be noticed after the next. */
};

hp_time
hp_oom_look(struct hp_oom_watch *watch); /* Does nothing before it is due. Returns when that is next. */
bool hp_oom_killed(const struct hp_oom_watch *watch, int wait_status);
