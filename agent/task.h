/* A task is a function of the agent's that runs as a command does: in a child of a shepherd, with the
 * command's environment, directory, limits, streams and clean-up. It may block, and it costs no exec. */
#pragma once

struct hp_task {
    const char *name;         /* At most 8 characters: ps shows it as hproxy-NAME. */
    int (*main)(char **argv); /* argv[0] is the name. Returns the exit status. */
};

const struct hp_task *hp_task_find(const char *name); /* Or NULL. */
_Noreturn void hp_task_run(const struct hp_task *task, char **argv, char **environment);

/* A task dumps no core, for its memory holds the agent's tickets. This is for a child that is about to become
 * the user's program. */
void hp_task_allow_cores(void);
