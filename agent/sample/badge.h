/* A shepherd says which command it tends, in a file in its memory that the user's other processes can read
 * through /proc. So whoever looks needs nothing of the agent, which may be retired, or of another release. */
#pragma once

#include <sys/types.h>

#include "protocol/base/timer.h"
#include "protocol/hproxy.pb-c.h"

enum { HP_LONGEST_COMMAND_LINE = 1024 };

struct hp_badge {
    char id[320]; /* LAUNCH@HOST:PID, after its origin. A call that only looks is launch 0. */
    char text[HP_LONGEST_COMMAND_LINE + 1];
    hp_time began_at;
};

void hp_badge_open(void); /* In a shepherd, before it opens anything else. */
void hp_badge_write(const Hp__Start *start);
int hp_badge_read(pid_t shepherd, struct hp_badge *badge);
