#include "agent/spawn/sweep.h"

#include <glob.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "system/os.h"

/* Each thread has its own list of children. */
void hp_add_children(struct hp_buffer *pids, pid_t parent)
{
    char pattern[64];
    glob_t lists;

    snprintf(pattern, sizeof pattern, "/proc/%d/task/*/children", parent);
    if (glob(pattern, GLOB_NOSORT, NULL, &lists) != 0)
        return;
    for (size_t i = 0; i < lists.gl_pathc; i++)
        hp_read_file(pids, "%s", lists.gl_pathv[i]);
    globfree(&lists);
}

/* With hidepid, /proc does not show even our own processes if they are set-id or cannot be read. */
static bool has_ended(pid_t pid)
{
    struct hp_buffer stat = { 0 };

    hp_read_file(&stat, "/proc/%d/stat", pid);
    const char *name_end = strrchr(hp_buffer_text(&stat), ')');
    bool ended = name_end ? strncmp(name_end, ") Z", 3) == 0 && hp_process_status(pid, "Threads", 10, 1) == 1
                          : kill(pid, 0) < 0;
    hp_buffer_free(&stat);
    return ended;
}

size_t hp_sweep(int signal, hp_spare *spare, const void *context)
{
    struct hp_buffer queue = { 0 }, found = { 0 };

    /* First list, then signal: a parent's death would move its children out of our way. */
    hp_add_children(&queue, getpid());
    for (char *rest; queue.length > 0;) {
        pid_t pid = (pid_t)strtol(hp_buffer_text(&queue), &rest, 10);
        hp_buffer_drop(&queue, pid > 0 ? (size_t)(rest - (char *)queue.bytes) : queue.length);
        if (pid <= 0 || has_ended(pid) || hp_process_is_named(pid, "hproxy-agent") || spare(pid, context))
            continue;
        hp_buffer_add(&found, &pid, sizeof pid);
        hp_add_children(&queue, pid);
    }

    size_t count = found.length / sizeof(pid_t);
    for (size_t i = 0; i < count; i++) {
        pid_t pid = ((pid_t *)(void *)found.bytes)[i];
        kill(pid, signal);
        if (signal == SIGTERM)
            kill(pid, SIGCONT);
    }
    hp_buffer_free(&queue);
    hp_buffer_free(&found);
    return count;
}
