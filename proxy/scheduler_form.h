/* Inside a batch job, Hydra calls its remote shell as if that were the scheduler's own program:
 *
 *     srun     [--nodelist HOSTS] -N COUNT ... PROXY ARG...   each proxy reads its index in SLURM_NODEID
 *     pbsdsh   -n LINE -- PROXY ARG...                        that line of PBS_NODEFILE, from 0
 *     blaunch  -z "HOST HOST..." PROXY ARG...                 the index, from 1, is in LSF_PM_TASKID
 *     blaunch  -n HOST PROXY ARG...
 *     qrsh     -inherit -V HOST PROXY ARG...
 *
 * Some of these are valid for ssh too. The proxy's own `--launcher` argument tells which is meant. */
#pragma once

#include "proxy/command_line.h"

/* If `words` are such a call, makes `line` a run of those exact arguments, with our environment and
 * directory. A mistake in them is fatal, and ends the Hydra. */
bool hp_scheduler_form_take(struct hp_command_line *line, char **words);
