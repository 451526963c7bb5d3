/* The batch job that a process belongs to, under Slurm, PBS, LSF, Grid Engine or OAR. */
#pragma once

#include <sys/types.h>

#include "protocol/base/text.h"

/* Names the Slurm step of ours that a process runs in. The agents in such a step end with it. */
#define HP_STEP_VARIABLE "HPROXY_STEP"

/* The job that the scheduler's variables name, such as "slurm.42", or NULL. The caller frees. */
char *hp_job_in_variables(char *const *variables, size_t count);
char *hp_job_of_this_process(void);

/* The job's own folder among the paths in the text of /proc/PID/cgroup, or NULL. A step of srun's is
 * added, since Slurm kills all that is in it when it ends. The caller frees. */
char *hp_job_in_cgroups(const char *text);

/* This process's oldest ancestor that is still part of its job, such as the job's script; or itself. */
pid_t hp_job_leader(void);

/* Adds what the scheduler has told this process of its job and node, but not of its own task. */
void hp_job_add_variables(struct hp_strings *variables);
bool hp_job_variable_is_per_node(const char *variable); /* Takes NAME=VALUE. */
bool hp_job_variable_is_per_task(const char *variable);
