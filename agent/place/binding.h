/* Binds the calling process, and so all that it starts. An empty binding costs no system call. Neither
 * function allocates, so both are safe after vfork. */
#pragma once

#include "protocol/error.h"

/* Reads the binding back, since the kernel silently drops CPUs that a cpuset forbids. */
int hp_bind_cpus(const Hp__Binding *binding, struct hp_error *error);

/* Returns HP_MEMORY_FORBIDDEN, with `error` filled in, where a container or the kernel allows no memory
 * policy at all. That deserves one warning, and the rank can run. */
enum { HP_MEMORY_FORBIDDEN = 1 };
int hp_bind_memory(const Hp__Binding *binding, struct hp_error *error);
