/* Finds and signals the descendants of this process, which is a subreaper, so none can slip away. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

#include "protocol/base/timer.h"

#define HP_SWEEP_EVERY (20 * HP_MILLISECOND) /* Only the deaths of its own children wake a process. */

struct hp_pids {
    pid_t *at; /* The holder frees. */
    size_t count;
};

void hp_pids_add_children(struct hp_pids *pids, pid_t parent);

/* A process that is spared is spared with all its descendants. */
typedef bool hp_spare(pid_t pid, const void *context);

/* Returns how many living ones there were; signal 0 only counts. An agent is always spared. */
size_t hp_sweep(int signal, hp_spare *spare, const void *context);

/* Follows a sweep with TERM, every HP_SWEEP_EVERY, and sends KILL from `kill_at`. Returns false once none is
 * left, or KILL has not helped. */
bool hp_sweep_goes_on(hp_time kill_at, hp_spare *spare, const void *context);
