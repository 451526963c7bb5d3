/* Runs another program, found on PATH. */
#pragma once

#include <sys/types.h>

#include "protocol/base/buffer.h"

/* `fds` says what its descriptors 0 to 3 are: each one of ours, or one of these. */
enum { HP_FD_INHERITED = -1, HP_FD_NULL = -2, HP_FD_CAPTURED = -3, HP_SPAWNED_FDS = 4 };

/* Returns -1 with errno set, if it could not be run. */
pid_t hp_spawn(char *const *argv, char *const *variables, const int fds[HP_SPAWNED_FDS]);

/* Adds what it writes to the captured descriptors to `output`, and returns its wait status; or -1 with errno
 * set, which is ECHILD if it has run while we ignore SIGCHLD. */
int hp_capture(char *const *argv, char *const *variables, const int fds[HP_SPAWNED_FDS],
               struct hp_buffer *output);
