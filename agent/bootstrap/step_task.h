/* The two ends of the Slurm step that starts agents: the srun, and its task on each node, which is
 * `hproxy-agent --step VERSION KEY`. A task starts a session (session.h) whenever it is asked to, as sshd
 * would, and seals its ticket to the origin's public KEY (seal.h).
 *
 * They talk in lines of words with tabs between. srun copies its stdin to every task, and merges their
 * output.
 *
 *     task   node  TASKS NAME HOST-NAME     I am here, as one of TASKS
 *     srun   NAME  ID PID SETTING=VALUE...  that node is to start a session
 *     task   said  ID TEXT                  a piece of its greeting, whose line ends with an empty piece
 *     task   ended ID
 */
#pragma once

#include "protocol/hproxy.pb-c.h"

/* Becomes srun, with the environment of the login's caller. */
_Noreturn void hp_step_become_srun(const Hp__Login *order, const char *public_key);

int hp_step_task_main(const char *version, const char *public_key);
