/* Tells whether two names have led to one host. */
#pragma once

#include <stdint.h>

/* Equal for the processes of one user on one machine. 0 if the kernel does not say which that is. */
uint64_t hp_host_identity(void);
