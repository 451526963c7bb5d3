/* Ends a batch job's agent with that job. The scheduler may not: an agent is a daemon, or came by ssh.
 *
 * The job goes on here while the leader of a caller lives (system/job.h), or while the agent is in another
 * host's tree. So the end of the job's script ends its origin, and that ends the rest. */
#pragma once

#include <sys/types.h>

void hp_scope_open(void); /* Only in a job. */
void hp_scope_close(void);
void hp_scope_add_leader(pid_t leader, int callers_socket);

/* An agent that is forked from this process later will end when this process has. */
void hp_scope_found(void);
