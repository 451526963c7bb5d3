#include "agent/spawn/sweep.h"

#include <glob.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "system/os.h"

/* One that is left then is another user's, or stuck in the kernel. */
#define KILL_WORKS_WITHIN (2 * HP_SECOND)

static void add_pid(struct hp_pids *pids, pid_t pid)
{
    pids->at = hp_grow(pids->at, pids->count, sizeof pid);
    pids->at[pids->count++] = pid;
}

/* Each thread has its own list of children. */
void hp_pids_add_children(struct hp_pids *pids, pid_t parent)
{
    struct hp_buffer text = { 0 };
    char pattern[64];
    glob_t lists;

    snprintf(pattern, sizeof pattern, "/proc/%d/task/*/children", parent);
    if (glob(pattern, GLOB_NOSORT, NULL, &lists) != 0)
        return;
    for (size_t i = 0; i < lists.gl_pathc; i++)
        hp_read_file(&text, "%s", lists.gl_pathv[i]);
    char *rest = hp_buffer_text(&text);
    for (pid_t pid; (pid = (pid_t)strtol(rest, &rest, 10)) > 0;)
        add_pid(pids, pid);
    hp_buffer_free(&text);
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
    struct hp_pids seen = { 0 }, found = { 0 };

    /* First list, then signal: a parent's death would move its children out of our way. */
    hp_pids_add_children(&seen, getpid());
    for (size_t i = 0; i < seen.count; i++) {
        pid_t pid = seen.at[i];
        if (has_ended(pid) || hp_process_is_named(pid, "hproxy-agent") || spare(pid, context))
            continue;
        add_pid(&found, pid);
        hp_pids_add_children(&seen, pid);
    }
    for (size_t i = 0; i < found.count; i++) {
        kill(found.at[i], signal);
        if (signal == SIGTERM)
            kill(found.at[i], SIGCONT);
    }
    free(seen.at);
    free(found.at);
    return found.count;
}

bool hp_sweep_goes_on(hp_time kill_at, hp_spare *spare, const void *context)
{
    hp_time now = hp_clock();

    /* A walk can miss a process that moves to us while it goes on, so look twice. */
    for (int walk = 0; walk < 2; walk++)
        if (hp_sweep(now >= kill_at ? SIGKILL : 0, spare, context) > 0)
            return now < kill_at + KILL_WORKS_WITHIN;
    return false;
}
