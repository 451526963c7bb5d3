/* The agent's helper processes. Whatever may block, or must outlive the agent, runs in one. They are forks
 * with no exec: that is quicker, and works after the program's file has been replaced. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

enum { HP_CHILD_FD = 3 }; /* A child's way to its parent. */

typedef void hp_child_ended(void *item, int wait_status);

/* Like fork. The child is in a session of its own, and `fds` are its descriptors 0 to 3, with -1 for
 * /dev/null. It must end with _exit. */
pid_t hp_child_fork(const char *title, const int *fds, hp_child_ended *ended, void *item);
/* The same, with three new sockets: its stdin and stdout, its stderr, and HP_CHILD_FD. We get their other
 * ends. */
enum { HP_CHILD_SOCKETS = 3 };
pid_t hp_child_fork_connected(const char *title, int ours[HP_CHILD_SOCKETS], hp_child_ended *ended,
                              void *item);
void hp_child_prepare(const int *fds); /* Default signals, and those descriptors only. */
bool hp_child_is_ours(pid_t pid);      /* As opposed to an orphan that has come to us. */
void hp_children_reap(void);

/* The name that ps shows. Setting it overwrites the arguments. */
void hp_title_init(int argc, char **argv);
void hp_title_set(const char *title);
