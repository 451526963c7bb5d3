/* hwloc takes several milliseconds, more than the rest of a launch, so its answers are kept in the agent's
 * private folder. A file begins with a key for all that the answer depends on. */
#include "agent/place/summary.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent/door.h"
#include "system/installation.h"
#include "system/os.h"
#include "system/spawn.h"

enum { MOST_KEPT = 16 };

/* The kernel cuts a request for every CPU down to those that are on line and in the cpuset. */
static uint64_t stamp_cpus(uint64_t key)
{
    cpu_set_t affinity[8] = { 0 }, allowed[8];

    memset(allowed, 0xff, sizeof allowed);
    sched_getaffinity(0, sizeof affinity, affinity);
    sched_setaffinity(0, sizeof allowed, allowed);
    sched_getaffinity(0, sizeof allowed, allowed);
    if (memcmp(affinity, allowed, sizeof allowed) != 0)
        sched_setaffinity(0, sizeof affinity, affinity);
    return hp_hash(hp_hash(key, affinity, sizeof affinity), allowed, sizeof allowed);
}

static uint64_t stamp_text(uint64_t key, const char *path, const char *from)
{
    struct hp_buffer file = { 0 };

    hp_read_file(&file, "%s", path);
    const char *line = strstr(hp_buffer_text(&file), from);
    key = line ? hp_hash(key, line, strcspn(line, "\n")) : key;
    hp_buffer_free(&file);
    return key;
}

static uint64_t key_for(const char *program)
{
    uint64_t key = stamp_cpus(hp_stamp_file(0, program));
    const char *xml = getenv("HWLOC_XMLFILE");

    key = stamp_text(key, "/proc/sys/kernel/random/boot_id", "");
    key = stamp_text(key, "/proc/self/status", "Mems_allowed_list:");
    for (char **variable = environ; *variable; variable++)
        if (hp_after(*variable, "HWLOC_"))
            key = hp_hash(key, *variable, strlen(*variable) + 1);
    return xml ? hp_stamp_file(key, xml) : key;
}

/* A stamp of the key and the contents comes first, so a file that a full disk has cut short is not used. */
static bool recall(const char *path, uint64_t key, struct hp_buffer *summary)
{
    uint64_t stamp;

    if (hp_read_file(summary, "%s", path) < 0 || summary->length < sizeof stamp)
        return false;
    memcpy(&stamp, summary->bytes, sizeof stamp);
    hp_buffer_drop(summary, sizeof stamp);
    return stamp == hp_hash(key, summary->bytes, summary->length);
}

/* Writers may race, or fail: the stamp then does not match. */
static void remember(const char *path, uint64_t key, const struct hp_buffer *summary)
{
    uint64_t stamp = hp_hash(key, summary->bytes, summary->length);
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);

    if (fd >= 0 && hp_write_all(fd, &stamp, sizeof stamp) == 0)
        hp_write_all(fd, summary->bytes, summary->length);
    hp_close(&fd);
}

static int discover(char *program, struct hp_buffer *output, struct hp_error *error)
{
    /* hwloc warns of faulty firmware, and a launch's stderr carries only frames. */
    static const int fds[] = { HP_FD_INHERITED, HP_FD_CAPTURED, HP_FD_NULL, HP_FD_INHERITED };
    int status = hp_capture((char *[]){ program, NULL }, environ, fds, output);

    if (status < 0)
        return hp_fail(error, HP__CODE__PROGRAM, "cannot run %s: %s", program, strerror(errno));
    if (status == 0)
        return 0;
    if (status == W_EXITCODE(1, 0) && output->length > 0)
        return hp_fail(error, HP__CODE__PROGRAM, "%s", hp_buffer_text(output));
    return hp_fail(error, HP__CODE__PROGRAM, "%s failed; it needs hwloc's library", program);
}

int hp_topology_summarize(struct hp_buffer *summary, struct hp_error *error)
{
    char *program = hp_private_path("hproxy-topology");
    uint64_t key = key_for(program);
    struct hp_rendezvous rendezvous = *hp_door_rendezvous();
    bool is_private = hp_rendezvous_open(&rendezvous, &(struct hp_error){ 0 }) == 0;
    char *path = hp_format("%s/topology-%" PRIu64, rendezvous.directory, (key >> 32) % MOST_KEPT);
    struct hp_buffer found = { 0 };
    int result = 0;

    if (!is_private || !recall(path, key, &found)) {
        found.length = 0;
        result = discover(program, &found, error);
        if (result == 0 && is_private)
            remember(path, key, &found);
    }
    if (result == 0)
        hp_buffer_add(summary, found.bytes, found.length);
    hp_buffer_free(&found);
    free(path);
    free(program);
    return result;
}

int hp_topology_main(char **argv)
{
    struct hp_buffer summary = { 0 };
    struct hp_error error = { 0 };
    int result = hp_topology_summarize(&summary, &error);

    (void)argv;
    if (result == 0)
        result = hp_write_all(STDOUT_FILENO, summary.bytes, summary.length);
    else
        fprintf(stderr, "%s\n", error.why);
    hp_buffer_free(&summary);
    return result < 0;
}
