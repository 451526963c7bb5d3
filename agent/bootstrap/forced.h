/* Logins at which sshd runs a command of its own in place of ours. No agent may serve those, so each call
 * goes to ssh, and the forced command should run only for those calls.
 *
 * sshd announces a key's `command=` before anything has run. A ForceCommand shows only by running, so a note
 * in the home directory keeps later agents from trying again. */
#pragma once

#include "agent/bootstrap/ssh_config.h"

extern const struct hp_error hp_forced_by_key;
bool hp_forced_is_announced(const char *message); /* One of sshd's debug messages. */

/* For the connector. Returns where this login's note would lie, or "". */
char *hp_forced_note_path(const struct hp_ssh_config *config);
int hp_forced_recall(const char *path, struct hp_error *error); /* Returns -1 if there is a note. */

void hp_forced_remember(const char *path, const char *why); /* For the agent. It does not wait. */
