/* probe [--die] [PROGRAM]: print all that this process can see of itself, as lines of FACT, a tab and a
 * value. Then die of a signal, or become PROGRAM. It is in C since an interpreter would change what it is to
 * report. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <linux/keyctl.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#define COUNT(array) (sizeof(array) / sizeof(array)[0])

enum { IOPRIO_OF_PROCESS = 1 };

/* Lines of files in /proc/self, by how they start. */
static const struct {
    const char *fact, *file, *start;
} lines[] = {
    { "ids", "status", "Uid:" },
    { "ids", "status", "Gid:" },
    { "groups", "status", "Groups:" },
    { "umask", "status", "Umask:" },
    { "signals", "status", "SigBlk:" },
    { "signals", "status", "SigIgn:" },
    { "signals", "status", "SigPnd:" },
    { "privileges", "status", "Cap" },
    { "privileges", "status", "NoNewPrivs:" },
    { "privileges", "status", "Seccomp:" },
    { "affinity", "status", "Cpus_allowed_list:" },
    { "memory policy", "status", "Mems_allowed_list:" },
    { "memory policy", "status", "THP_enabled:" },
    { "cgroup", "cgroup", "" },
    { "login uid", "loginuid", "" },
    { "OOM score", "oom_score_adj", "" },
    { "personality", "personality", "" },
    { "timer slack", "timerslack_ns", "" },
    { "core filter", "coredump_filter", "" },
};

static const char *const limits[] = {
    [RLIMIT_AS] = "as",         [RLIMIT_CORE] = "core",         [RLIMIT_CPU] = "cpu",
    [RLIMIT_DATA] = "data",     [RLIMIT_FSIZE] = "fsize",       [RLIMIT_LOCKS] = "locks",
    [RLIMIT_NICE] = "nice",     [RLIMIT_MEMLOCK] = "memlock",   [RLIMIT_NOFILE] = "nofile",
    [RLIMIT_NPROC] = "nproc",   [RLIMIT_MSGQUEUE] = "msgqueue", [RLIMIT_RSS] = "rss",
    [RLIMIT_RTPRIO] = "rtprio", [RLIMIT_RTTIME] = "rttime",     [RLIMIT_SIGPENDING] = "sigpending",
    [RLIMIT_STACK] = "stack",
};

static void show_lines(const char *fact, const char *name, const char *start)
{
    char text[PATH_MAX];

    snprintf(text, sizeof text, "/proc/self/%s", name);
    FILE *file = fopen(text, "r");
    if (!file) {
        printf("%s\t%s\n", fact, strerror(errno));
        return;
    }
    while (fgets(text, sizeof text, file))
        if (strncmp(text, start, strlen(start)) == 0)
            printf("%s\t%.*s\n", fact, (int)strcspn(text, "\n"), text);
    fclose(file);
}

static void show_link(const char *fact, int folder, const char *name)
{
    char target[PATH_MAX] = "";

    printf("%s\t%s\n", fact,
           readlinkat(folder, name, target, sizeof target - 1) < 0 ? strerror(errno) : target);
}

static void show_links_in(const char *fact, const char *path)
{
    DIR *folder = opendir(path);

    if (!folder)
        abort();
    for (struct dirent *entry; (entry = readdir(folder));) {
        if (entry->d_type != DT_LNK)
            continue;
        printf("%s/", fact);
        show_link(entry->d_name, dirfd(folder), entry->d_name);
    }
    closedir(folder);
}

static void show_limits(void)
{
    for (int resource = 0; resource < (int)COUNT(limits); resource++) {
        struct rlimit limit = { 0 };

        getrlimit(resource, &limit);
        printf("soft limits/%s\t%llu\n", limits[resource], (unsigned long long)limit.rlim_cur);
        printf("hard limits/%s\t%llu\n", limits[resource], (unsigned long long)limit.rlim_max);
    }
}

static void show_keyring(void)
{
    char text[256] = "";
    long length = syscall(SYS_keyctl, KEYCTL_DESCRIBE, KEY_SPEC_SESSION_KEYRING, text, sizeof text);

    printf("keyring\t%s\n", length < 0 ? strerror(errno) : text);
}

static void show_variables(void)
{
    for (char **variable = environ; *variable; variable++) {
        int length = (int)strcspn(*variable, "=");

        printf("variables/%.*s\t%s\n", length, *variable, *variable + length + 1);
    }
}

int main(int argc, char **argv)
{
    struct utsname host = { 0 };

    uname(&host);
    printf("host\t%s\n", host.nodename);
    printf("session\t%s\n", getsid(0) == getpid() ? "its own" : "another's");
    printf("priority\t%d\n", getpriority(PRIO_PROCESS, 0));
    printf("scheduling class\t%d\n", sched_getscheduler(0));
    printf("I/O priority\t%ld\n", syscall(SYS_ioprio_get, IOPRIO_OF_PROCESS, 0));
    for (size_t i = 0; i < COUNT(lines); i++)
        show_lines(lines[i].fact, lines[i].file, lines[i].start);
    show_link("directory", -1, "/proc/self/cwd");
    show_links_in("descriptors", "/proc/self/fd");
    show_links_in("namespaces", "/proc/self/ns");
    show_limits();
    show_keyring();
    show_variables();
    fflush(stdout);

    if (argc == 1)
        return 0;
    if (strcmp(argv[1], "--die") == 0)
        raise(SIGKILL);
    execvp(argv[1], argv + 1);
    return 127;
}
