/* Finds and signals the descendants of this process, which is a subreaper, so none can slip away. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

struct hp_pids {
    pid_t *at; /* The holder frees. */
    size_t count;
};

void hp_pids_add_children(struct hp_pids *pids, pid_t parent);

/* To its leader's process group. A stopped leader is continued, if that is what it takes to end it. */
void hp_signal_group(pid_t leader, int signal);

/* A process that is spared is spared with all its descendants. */
typedef bool hp_spare(pid_t pid, const void *context);

/* Returns how many living ones there were; signal 0 only counts. An agent is always spared. */
size_t hp_sweep(int signal, hp_spare *spare, const void *context);

/* Whether a descendant is still acting on a signal that its process group was sent: it catches or blocks that
 * signal, and lives. `was_sent` tells those groups. */
typedef bool hp_group_test(pid_t group, const void *context);
bool hp_signal_is_being_handled(int signal, hp_group_test *was_sent, const void *context);
