#include "agent/spawn/sweep.h"

#include <glob.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "protocol/frame.h"
#include "system/os.h"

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

/* Its letter in ps, or 0. With hidepid, /proc does not show even our own processes if they are set-id or
 * cannot be read. */
static char state_of(pid_t pid)
{
    struct hp_buffer stat = { 0 };

    hp_read_file(&stat, "/proc/%d/stat", pid);
    const char *name_end = strrchr(hp_buffer_text(&stat), ')');
    char state = (char)(name_end && name_end[1] ? name_end[2] : 0);
    hp_buffer_free(&stat);
    return state;
}

static bool has_ended(pid_t pid)
{
    char state = state_of(pid);

    return state ? state == 'Z' && hp_process_status(pid, "Threads", 10, 1) == 1 : kill(pid, 0) < 0;
}

void hp_signal_group(pid_t leader, int signal)
{
    killpg(leader, signal);
    if (hp_control_ends_command((uint8_t)signal) && state_of(leader) == 'T')
        killpg(leader, SIGCONT);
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

struct sent_signal {
    int number;
    hp_group_test *was_sent;
    const void *context;
};

static bool is_no_handler(pid_t pid, const void *context)
{
    const struct sent_signal *signal = context;
    unsigned long long handled =
        hp_process_status(pid, "SigCgt", 16, 0) | hp_process_status(pid, "SigBlk", 16, 0);

    return !(handled >> (signal->number - 1) & 1) || !signal->was_sent(getpgid(pid), signal->context);
}

bool hp_signal_is_being_handled(int signal, hp_group_test *was_sent, const void *context)
{
    return hp_sweep(0, is_no_handler, &(struct sent_signal){ signal, was_sent, context }) > 0;
}
