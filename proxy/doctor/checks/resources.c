/* What a command finds on a host: limits, CPUs, the clock, folders and room. */
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "proxy/doctor/check.h"

#define MB 0x1p20
#define GB 0x1p30
#define RAISE_HARD_LIMIT \
    "ask the administrator to raise it in /etc/security/limits.conf, or for the scheduler's daemon"

struct limit {
    const char *fact, *raise;
    enum hp_unit unit;
    double wanted;
    enum hp_level level;
    const char *harm;
};

static double read_limit(const char **text)
{
    const char *word = *text + strspn(*text, " ");

    *text = word + strcspn(word, " ");
    return hp_after(word, "unlimited") ? INFINITY : strtod(word, NULL);
}

static struct hp_finding judge_limit(const struct hp_patient *patient, struct limit limit)
{
    const char *text = hp_told(patient, limit.fact);
    double soft = read_limit(&text), hard = read_limit(&text);

    if (isinf(soft))
        return hp_ok("unlimited");
    if (soft >= limit.wanted)
        return hp_ok("%s", hp_amount(soft, limit.unit).text);
    return hp_finding(limit.level, hard >= limit.wanted ? limit.raise : RAISE_HARD_LIMIT, "limited to %s, %s",
                      hp_amount(soft, limit.unit).text, limit.harm);
}

/* RDMA pins whatever it sends. Without a device, only io_uring and a few libraries lock any. */
static struct hp_finding judge_memlock(const struct hp_patient *patient)
{
    bool has_rdma = hp_fact(&patient->probe, "rdma-device");

    return judge_limit(patient, (struct limit){ .fact = "locked memory",
                                                .raise = "set raise-limits = memlock",
                                                .unit = HP_IN_BYTES,
                                                .wanted = has_rdma ? 1 * GB : 1 * MB,
                                                .level = has_rdma ? HP_FAULT : HP_WARNING,
                                                .harm = "too little to register memory for RDMA" });
}

/* `ulimit -s unlimited` before mpirun helps only the ranks beside it. */
static struct hp_finding judge_stack(const struct hp_patient *patient)
{
    bool unlimited_here = patient->exam->here.stack == RLIM_INFINITY;

    return judge_limit(patient, (struct limit){ .fact = "stack size",
                                                .raise = "set raise-limits = stack",
                                                .unit = HP_IN_BYTES,
                                                .wanted = unlimited_here ? INFINITY : 8 * MB,
                                                .level = HP_WARNING,
                                                .harm = unlimited_here ? "while this shell's is unlimited"
                                                                       : "so large arrays end in SIGSEGV" });
}

static struct hp_finding judge_descriptors(const struct hp_patient *patient)
{
    return judge_limit(patient, (struct limit){ .fact = "open files",
                                                .raise = "set raise-limits = nofile",
                                                .wanted = 1024,
                                                .level = HP_WARNING,
                                                .harm = "and a rank may need one for each peer" });
}

/* Of a list such as 0-3,8. */
static unsigned long count_cpus(const char *list)
{
    unsigned long count = 0;

    for (struct hp_range range; hp_range_read(&list, &range); list += *list == ',')
        count += range.last - range.first + 1;
    return count;
}

/* A job or a container may be given a part of each host. */
static struct hp_finding judge_cpuset(const struct hp_patient *patient)
{
    const struct hp_exam *exam = patient->exam;
    const char *allowed = hp_told(patient, "cpus-allowed"), *online = hp_told(patient, "cpus-online");
    unsigned long usable = count_cpus(allowed), present = count_cpus(online);

    if (present == 0)
        return HP_NO_FINDING;
    if (usable >= present) /* The kernel may allow CPUs that are not plugged in. */
        return hp_ok("all %lu CPUs", present);
    if (*exam->line->config.settings.job ||
        (usable > 1 && hp_census_count(&exam->census, "cpus-allowed", online) == 0))
        return hp_ok("%lu of %lu CPUs", usable, present);
    return hp_warning("look for taskset in the rc files, or an affinity or cpuset that sshd was started with",
                      "commands may use only %lu of %lu CPUs (%s), which all ranks there must share", usable,
                      present, allowed);
}

/* The shell began after we asked, and read its clock before we heard it. Only skew beyond that counts. */
static struct hp_finding judge_clock(const struct hp_patient *patient)
{
    const double noticeable = 1, harmful = 60;
    double there = strtod(hp_told(patient, "clock"), NULL);
    double ahead = there - patient->probe.begun_at;
    double behind = patient->probe.asked_at - (there - strtod(hp_told(patient, "age"), NULL) / 1000);
    double skew = HP_MAX(ahead, behind);

    if (!(there > 0))
        return HP_NO_FINDING;
    if (skew < noticeable)
        return hp_ok("agrees with this host's");
    return hp_measured(skew,
                       hp_finding(skew < harmful ? HP_WARNING : HP_FAULT,
                                  "have chrony or NTP set right on both hosts; make, Kerberos and MUNGE "
                                  "depend on it",
                                  "is %s this host's", ahead > behind ? "ahead of" : "behind"));
}

static struct hp_finding judge_folder(const char *told, const char *fix)
{
    const char *path = told + strcspn(told, " ") + (strchr(told, ' ') != NULL);

    if (hp_after(told, "open"))
        return hp_ok("%s", path);
    return hp_fault(fix, "%s %s", path, hp_after(told, "closed") ? "cannot be entered" : "does not exist");
}

static struct hp_finding judge_home(const struct hp_patient *patient)
{
    return judge_folder(hp_told(patient, "home"), "have it mounted there; commands start in it");
}

static struct hp_finding judge_directory(const struct hp_patient *patient)
{
    return judge_folder(hp_told(patient, "directory"),
                        "start from a folder that every host has, or make this one there");
}

static struct hp_finding judge_room(const struct hp_patient *patient, const char *folder)
{
    static const char fix[] = "remove files there; MPIs keep their sockets and shared memory in it";
    char *rest = (char *)hp_told(patient, folder);

    if (!*rest)
        return hp_fault("have it mounted for writing, with mode 1777", "%s cannot be written", folder);
    double blocks = strtod(rest, &rest), free_bytes = blocks * strtod(rest, &rest);
    double free_files = strtod(rest, &rest), files = strtod(rest, &rest);
    if (files > 0 && free_files < 16) /* Some file systems count none. */
        return hp_fault(fix, "%s has run out of inodes", folder);
    return hp_measured(free_bytes, free_bytes < 1 * MB     ? hp_fault(fix, "%s is full", folder)
                                   : free_bytes < 100 * MB ? hp_warning(fix, "%s has little room", folder)
                                                           : hp_ok("%s has room", folder));
}

static struct hp_finding judge_tmp(const struct hp_patient *patient)
{
    return judge_room(patient, "/tmp");
}

static struct hp_finding judge_shm(const struct hp_patient *patient)
{
    return judge_room(patient, "/dev/shm");
}

const struct hp_check hp_resource_checks[] = {
    { "memlock", "locked memory", judge_memlock, HP_NO_UNIT },
    { "stack", "stack size", judge_stack, HP_NO_UNIT },
    { "descriptors", "open files", judge_descriptors, HP_NO_UNIT },
    { "cpuset", "cpus-online", judge_cpuset, HP_NO_UNIT },
    { "clock", "age", judge_clock, HP_IN_SECONDS },
    { "home", "home", judge_home, HP_NO_UNIT },
    { "directory", "directory", judge_directory, HP_NO_UNIT },
    { "tmp", "/tmp", judge_tmp, HP_IN_BYTES },
    { "shm", "/dev/shm", judge_shm, HP_IN_BYTES },
    { 0 },
};
