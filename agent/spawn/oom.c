#include "agent/spawn/oom.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>

#include "system/os.h"

#define LOOK_EVERY (5 * HP_SECOND)

/* It includes those of a cgroup's limit. */
static unsigned long long count_victims(void)
{
    struct hp_buffer counters = { 0 };

    hp_read_file(&counters, "/proc/vmstat");
    unsigned long long count = strtoull(hp_after_label(hp_buffer_text(&counters), "\noom_kill "), NULL, 10);
    hp_buffer_free(&counters);
    return count;
}

hp_time hp_oom_look(struct hp_oom_watch *watch)
{
    if (hp_clock() < watch->due)
        return watch->due;
    unsigned long long victims = count_victims();
    watch->victims[0] = watch->has_looked ? watch->victims[1] : victims;
    watch->has_looked = true;
    watch->victims[1] = victims;
    return watch->due = hp_clock() + LOOK_EVERY;
}

bool hp_oom_killed(const struct hp_oom_watch *watch, int wait_status)
{
    /* A shell tells of its child's death in its own status. */
    int signal = WIFSIGNALED(wait_status) ? WTERMSIG(wait_status) : WEXITSTATUS(wait_status) - 128;

    return signal == SIGKILL && watch->has_looked && count_victims() > watch->victims[0];
}
