#include "system/context.h"

#include <limits.h>
#include <linux/keyctl.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "system/os.h"

enum { IOPRIO_OF_PROCESS = 1, MOST_MEMORY_NODES = 1024 };

static uint64_t add_credentials(uint64_t hash)
{
    static const char *const fields[] = { "Uid:", "Gid:", "Groups:", "Cap", "NoNewPrivs:", "Seccomp" };
    struct hp_buffer status = { 0 };

    hp_read_file(&status, "/proc/self/status");
    for (char *rest = hp_buffer_text(&status), *line; (line = strsep(&rest, "\n"));)
        for (size_t i = 0; i < HP_COUNT(fields); i++)
            if (hp_after(line, fields[i]))
                hash = hp_hash(hash, line, strlen(line));
    hp_buffer_free(&status);
    return hash;
}

static uint64_t add_namespaces(uint64_t hash)
{
    static const char *const paths[] = {
        "/proc/self/ns/cgroup", "/proc/self/ns/ipc",  "/proc/self/ns/mnt",  "/proc/self/ns/net",
        "/proc/self/ns/pid",    "/proc/self/ns/time", "/proc/self/ns/user", "/proc/self/ns/uts",
    };
    char name[64];

    for (size_t i = 0; i < HP_COUNT(paths); i++) {
        ssize_t length = readlink(paths[i], name, sizeof name);
        hash = hp_hash(hash, name, (size_t)HP_MAX(length, 0));
    }
    return hash;
}

static void remove_session_numbers(char *cgroups)
{
    for (char *at = cgroups; (at = strstr(at, "/session-"));) {
        at += strlen("/session-");
        const char *end = at + strcspn(at, ".\n");
        memmove(at, end, strlen(end) + 1);
    }
}

static uint64_t context_of(bool login)
{
    struct hp_buffer files = { 0 };
    struct stat root = { 0 };
    unsigned long memory_nodes[MOST_MEMORY_NODES / LONG_BIT] = { 0 };
    int memory_policy = 0;

    hp_read_file(&files, "/proc/self/cgroup");
    hp_read_file(&files, "/proc/self/oom_score_adj");
    hp_read_file(&files, "/proc/self/coredump_filter");
    hp_read_file(&files, "/proc/self/loginuid");
    hp_read_file(&files, "/proc/self/attr/current"); /* SELinux's or AppArmor's label. */
    char *text = hp_buffer_text(&files);
    if (login)
        remove_session_numbers(text);
    stat("/", &root);
    syscall(SYS_get_mempolicy, &memory_policy, memory_nodes, MOST_MEMORY_NODES, NULL, 0);
    const int64_t numbers[] = {
        (int64_t)root.st_dev,
        (int64_t)root.st_ino,
        login ? 0 : syscall(SYS_keyctl, KEYCTL_GET_KEYRING_ID, KEY_SPEC_SESSION_KEYRING, 0),
        sched_getscheduler(0) == SCHED_IDLE,
        syscall(SYS_ioprio_get, IOPRIO_OF_PROCESS, 0),
        personality(0xffffffff),
        prctl(PR_GET_TIMERSLACK, 0, 0, 0, 0),
        prctl(PR_GET_THP_DISABLE, 0, 0, 0, 0),
        memory_policy,
        (int64_t)hp_hash(0, memory_nodes, sizeof memory_nodes),
    };
    uint64_t hash = hp_hash(hp_hash(0, text, strlen(text)), numbers, sizeof numbers);
    hp_buffer_free(&files);
    return add_namespaces(add_credentials(hash));
}

uint64_t hp_context_of_process(void)
{
    return context_of(false);
}

uint64_t hp_context_of_login(void)
{
    return context_of(true);
}
