/* A program that is started with no shell: where it is, and why it does not run.
 * `variables` is its environment, and ends with NULL. Relative paths start from the current directory. */
#pragma once

#include "protocol/error.h"

/* Searches the PATH in `variables`, unless `name` has a slash. The caller frees. */
char *hp_executable_find(const char *name, char *const *variables, struct hp_error *error);

enum { HP_EXIT_UNLOADABLE = 127 }; /* From the dynamic loader, and from env. */

/* Names the file, folder, interpreter, loader or library for want of which `path` did not run. `exec_error`
 * is execve's errno; or 0 if the program exited with HP_EXIT_UNLOADABLE, and then the result is 0 unless
 * something is amiss. It may wait a few seconds for a child process. */
int hp_executable_blame(const char *path, char *const *variables, int exec_error, struct hp_error *error);
