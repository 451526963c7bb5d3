/* Starts a job's command the way sshd would. Runs in the shepherd, as the home directory may be slow. */
#pragma once

#include <sys/types.h>

#include "protocol/error.h"
#include "system/talk.h"

/* Goes to the job's directory, and checks that its login still holds. */
int hp_exec_prepare(const Hp__Job *job, const struct hp_fds *stdio, struct hp_error *error);
pid_t hp_exec(const Hp__Job *job, const struct hp_fds *stdio, struct hp_error *error);
/* Fails if the command has ended so because its program, run with no shell, could not load. */
void hp_exec_explain(const Hp__Job *job, int wait_status, struct hp_error *error);

/* For a job on the caller's own host, which no login has given a base. Valid until the next call. */
Hp__Base *hp_exec_own_base(void);
