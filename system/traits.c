#include "system/traits.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "system/os.h"

static bool read_limits(struct hp_traits *traits, pid_t pid)
{
    struct rlimit limit;

    for (unsigned i = 0; i < RLIM_NLIMITS; i++) {
        if (prlimit(pid, i, NULL, &limit) < 0)
            return false;
        traits->soft[i] = limit.rlim_cur;
        traits->hard[i] = limit.rlim_max;
    }
    traits->message.nice = getpriority(PRIO_PROCESS, (id_t)pid);
    int policy = sched_getscheduler(pid);
    traits->message.policy = (uint32_t)(policy == SCHED_BATCH || policy == SCHED_IDLE ? policy : SCHED_OTHER);
    return true;
}

void hp_traits_read_own(struct hp_traits *traits)
{
    Hp__Traits *message = &traits->message;

    hp__traits__init(message);
    read_limits(traits, 0);
    message->soft_limits = traits->soft;
    message->hard_limits = traits->hard;
    message->n_soft_limits = message->n_hard_limits = RLIM_NLIMITS;
    message->umask = umask(077);
    umask(message->umask);
}

void hp_traits_read_other(struct hp_traits *traits, pid_t pid)
{
    if (!read_limits(traits, pid))
        return;
    traits->message.umask = (uint32_t)hp_process_status(pid, "Umask", 8, traits->message.umask);
    hp_traits_read_cpus(traits, pid);
}

void hp_traits_read_cpus(struct hp_traits *traits, pid_t pid)
{
    if (sched_getaffinity(pid, sizeof traits->cpus, traits->cpus) == 0)
        traits->message.cpus =
            (ProtobufCBinaryData){ .data = (uint8_t *)traits->cpus, .len = sizeof traits->cpus };
}

bool hp_traits_exceed(const Hp__Traits *a, const Hp__Traits *b)
{
    for (size_t i = 0; i < HP_MIN(a->n_hard_limits, b->n_hard_limits); i++)
        if (a->hard_limits[i] > b->hard_limits[i])
            return true;
    return a->nice < b->nice;
}

void hp_traits_apply(const Hp__Traits *wanted, const Hp__Traits *current, int raised)
{
    cpu_set_t every_cpu[8];
    size_t known = HP_MIN(HP_MIN(wanted->n_soft_limits, wanted->n_hard_limits), current->n_hard_limits);

    for (unsigned i = 0; i < known; i++) {
        struct rlimit limit = { .rlim_max = HP_MIN(wanted->hard_limits[i], current->hard_limits[i]) };
        limit.rlim_cur = raised >> i & 1 ? limit.rlim_max : HP_MIN(wanted->soft_limits[i], limit.rlim_max);
        if (limit.rlim_cur != current->soft_limits[i] || limit.rlim_max != current->hard_limits[i])
            setrlimit(i, &limit);
    }
    if (wanted->nice != current->nice)
        setpriority(PRIO_PROCESS, 0, wanted->nice);
    if (wanted->policy != current->policy)
        sched_setscheduler(0, (int)wanted->policy, &(struct sched_param){ 0 });
    umask(wanted->umask);
    memset(every_cpu, 0xff, sizeof every_cpu);
    if (wanted->cpus.len == 0 || sched_setaffinity(0, wanted->cpus.len, (const void *)wanted->cpus.data) < 0)
        sched_setaffinity(0, sizeof every_cpu, every_cpu);
}
