/* Finds and signals the descendants of this process, which is a subreaper, so none can slip away. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

#include "protocol/base/timer.h"

#define HP_SWEEP_EVERY (20 * HP_MILLISECOND) /* Only the deaths of its own children wake a process. */
#define HP_KILL_WORKS_WITHIN \
    (2 * HP_SECOND) /* One that is left then is another user's, or stuck in the kernel. */

struct hp_pids {
    pid_t *at; /* The holder frees. */
    size_t count;
};

void hp_pids_add_children(struct hp_pids *pids, pid_t parent);

/* A process that is spared is spared with all its descendants. */
typedef bool hp_spare(pid_t pid, const void *context);

/* Returns how many living ones there were; signal 0 only counts. An agent is always spared. */
size_t hp_sweep(int signal, hp_spare *spare, const void *context);
