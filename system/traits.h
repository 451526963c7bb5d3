/* What a process inherits besides its environment: limits, priority, umask and CPUs. */
#pragma once

#include <sched.h>
#include <stdbool.h>
#include <sys/resource.h>

#include "protocol/hproxy.pb-c.h"

/* `message` points into the rest, so this must not be copied. */
struct hp_traits {
    Hp__Traits message;
    uint64_t soft[RLIM_NLIMITS], hard[RLIM_NLIMITS];
    cpu_set_t cpus[8];
};

/* This process's limits, priority and umask, with every CPU. */
void hp_traits_read_own(struct hp_traits *traits);
/* Replaces them with those of another process of this user, if they can be read. */
void hp_traits_read_other(struct hp_traits *traits, pid_t pid);
void hp_traits_read_cpus(struct hp_traits *traits, pid_t pid); /* Only its affinity; 0 is this process. */

/* Whether `a` may do something that `b`, and so all that `b` starts, never can. */
bool hp_traits_exceed(const Hp__Traits *a, const Hp__Traits *b);

/* Takes them on as far as allowed. `raised` has a bit for each soft limit to set to the hard one. Makes only
 * system calls, so it is safe after vfork. */
void hp_traits_apply(const Hp__Traits *wanted, const Hp__Traits *current, int raised);
