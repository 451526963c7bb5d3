#include "agent/place/binding.h"

#include <errno.h>
#include <linux/mempolicy.h>
#include <sched.h>
#include <stdbool.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The kernel takes CPUs and memory nodes in the same form. */
typedef cpu_set_t mask[8];

static void fill(mask bits, const uint32_t *numbers, size_t count)
{
    CPU_ZERO_S(sizeof(mask), bits);
    for (size_t i = 0; i < count; i++)
        CPU_SET_S(numbers[i], sizeof(mask), bits);
}

int hp_bind_cpus(const Hp__Binding *binding, struct hp_error *error)
{
    mask cpus;

    if (binding->n_cpus == 0 || binding->imaginary)
        return 0;
    fill(cpus, binding->cpus, binding->n_cpus);
    if (sched_setaffinity(0, sizeof cpus, cpus) < 0 || sched_getaffinity(0, sizeof cpus, cpus) < 0) {
        if (errno != EINVAL)
            return hp_fail(error, HP__CODE__SPAWN, "cannot bind to CPUs: %s", strerror(errno));
        CPU_ZERO_S(sizeof cpus, cpus); /* The kernel has left none of them. */
    }
    for (size_t i = 0; i < binding->n_cpus; i++)
        if (!CPU_ISSET_S(binding->cpus[i], sizeof cpus, cpus))
            return hp_fail(error, HP__CODE__SPAWN,
                           "cannot bind to OS CPU %u, which is absent, off line or outside the job's cpuset",
                           binding->cpus[i]);
    return 0;
}

int hp_bind_memory(const Hp__Binding *binding, struct hp_error *error)
{
    mask nodes;

    if (binding->n_memory_nodes == 0 || binding->imaginary)
        return 0;
    fill(nodes, binding->memory_nodes, binding->n_memory_nodes);
    if (syscall(SYS_set_mempolicy, binding->interleave ? MPOL_INTERLEAVE : MPOL_BIND, nodes,
                8 * sizeof nodes) == 0)
        return 0;
    bool forbidden = errno == EPERM || errno == ENOSYS;
    hp_fail(error, HP__CODE__SPAWN, "cannot bind memory: %s", strerror(errno));
    return forbidden ? HP_MEMORY_FORBIDDEN : -1;
}
