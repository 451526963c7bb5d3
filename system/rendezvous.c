#include "system/rendezvous.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "protocol/base/text.h"
#include "protocol/frame.h"
#include "system/context.h"
#include "system/job.h"
#include "system/os.h"
#include "system/traits.h"

#define RANDOM_SUFFIX ".XXXXXX"

static uint32_t hash_and_free(char *text)
{
    uint64_t hash = hp_hash(0, text, strlen(text));

    free(text);
    return (uint32_t)(hash ^ hash >> 32);
}

void hp_rendezvous_init(struct hp_rendezvous *rendezvous, const char *runtime_dir, const char *job)
{
    const char *node = getenv("HPROXY_NODE"), *step = *job ? getenv(HP_STEP_VARIABLE) : NULL;
    struct hp_buffer cgroups = { 0 };

    if (*job)
        hp_read_file(&cgroups, "/proc/self/cgroup");
    char *cgroup = hp_job_in_cgroups(hp_buffer_text(&cgroups));
    *rendezvous = (struct hp_rendezvous){
        .runtime_dir = runtime_dir,
        .installation = hash_and_free(hp_format("%s\n%s", runtime_dir, node ? node : "")),
        .scope = hash_and_free(
            hp_format("%d\n%s\n%s\n%s", HP_WIRE_VERSION, job, cgroup ? cgroup : "", step ? step : "")),
        .in_job = *job != '\0',
    };
    const uint64_t parts[] = { rendezvous->installation, rendezvous->scope, hp_context_of_process() };
    rendezvous->context = hp_hash(hp_hash(0, parts, sizeof parts), hp_host_name(), strlen(hp_host_name()));
    free(cgroup);
    hp_buffer_free(&cgroups);
}

static bool is_private(const char *path)
{
    struct stat found;

    return lstat(path, &found) == 0 && S_ISDIR(found.st_mode) && found.st_uid == geteuid() &&
           (found.st_mode & 077) == 0;
}

/* Anybody can take a name in /tmp before we do, but not one that ends at random. */
static bool find_substitute(char *directory, size_t size)
{
    char *pattern = hp_format("%s.??????", directory);
    size_t length = strlen(directory);
    bool found = false;
    glob_t names;

    if (glob(pattern, 0, NULL, &names) == 0) {
        for (size_t i = 0; i < names.gl_pathc && !found; i++)
            if ((found = is_private(names.gl_pathv[i])))
                snprintf(directory, size, "%s", names.gl_pathv[i]);
        globfree(&names);
    }
    free(pattern);
    if (!found)
        snprintf(directory + length, size - length, RANDOM_SUFFIX);
    return found || mkdtemp(directory);
}

static bool make_directory(char *directory, size_t size)
{
    if (is_private(directory))
        return true;
    mode_t mask = umask(0);
    bool exists = mkdir(directory, 0700) == 0 || errno == EEXIST;
    bool made = exists && (is_private(directory) || find_substitute(directory, size));
    umask(mask);
    return made;
}

int hp_rendezvous_open(struct hp_rendezvous *rendezvous, struct hp_error *error)
{
    char *directory = rendezvous->directory;
    size_t size = sizeof rendezvous->directory;
    int length = snprintf(directory, size, "%s/hproxy-%u", rendezvous->runtime_dir, geteuid());
    struct hp_traits traits;

    if ((size_t)length + sizeof RANDOM_SUFFIX > size)
        return hp_fail(error, HP__CODE__LOCAL, "runtime-dir %s is too long for a socket's path",
                       rendezvous->runtime_dir);
    if (!make_directory(directory, size))
        return hp_fail(error, HP__CODE__LOCAL, "cannot make %s: %s; set runtime-dir", directory,
                       strerror(errno));
    hp_traits_read_own(&traits);
    uint64_t key = hp_hash(rendezvous->context, traits.hard, sizeof traits.hard);
    key = hp_hash(key, &traits.message.nice, sizeof traits.message.nice);
    snprintf(rendezvous->socket, sizeof rendezvous->socket, "%s/%016" PRIx64, directory, key);
    return 0;
}

bool hp_peer_is_us(int fd)
{
    struct ucred peer;
    socklen_t size = sizeof peer;

    return getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.uid == geteuid();
}

int hp_rendezvous_connect(const struct hp_rendezvous *rendezvous)
{
    struct sockaddr_un address = { .sun_family = AF_UNIX };
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);

    snprintf(address.sun_path, sizeof address.sun_path, "%s", rendezvous->socket);
    errno = fd < 0 ? errno : EPERM;
    if (fd >= 0 && (connect(fd, (struct sockaddr *)&address, sizeof address) < 0 || !hp_peer_is_us(fd)))
        hp_close(&fd);
    return fd;
}

int hp_listen_at(const char *path)
{
    struct sockaddr_un address = { .sun_family = AF_UNIX };
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

    if (fd < 0)
        return -1;
    mode_t mask = umask(077);
    snprintf(address.sun_path, sizeof address.sun_path, "%s", path);
    unlink(path);
    if (bind(fd, (struct sockaddr *)&address, sizeof address) < 0 || listen(fd, SOMAXCONN) < 0)
        hp_close(&fd);
    umask(mask);
    return fd;
}

static int start_agent(const struct hp_rendezvous *rendezvous, hp_agent_starter *start, void *context,
                       struct hp_error *error)
{
    int listener = hp_listen_at(rendezvous->socket);
    int fd = listener < 0 ? -1 : hp_rendezvous_connect(rendezvous);

    if (fd < 0)
        hp_fail(error, HP__CODE__LOCAL, "cannot make a socket in %s: %s; set runtime-dir",
                rendezvous->directory, strerror(errno));
    else if (start(listener, context, error) < 0)
        hp_close(&fd);
    hp_close(&listener);
    return fd;
}

int hp_rendezvous_join(const struct hp_rendezvous *rendezvous, hp_agent_starter *start, void *context,
                       struct hp_error *error)
{
    int fd = hp_rendezvous_connect(rendezvous);

    if (fd >= 0)
        return fd;
    int lock = open(rendezvous->directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (lock < 0 || flock(lock, LOCK_EX) < 0) {
        hp_fail(error, HP__CODE__LOCAL, "cannot lock %s: %s", rendezvous->directory, strerror(errno));
    } else {
        fd = hp_rendezvous_connect(rendezvous);
        if (fd < 0 && (errno == ENOENT || errno == ECONNREFUSED))
            fd = start_agent(rendezvous, start, context, error);
        else if (fd < 0)
            hp_fail(error, HP__CODE__LOCAL, "cannot connect to %s: %s", rendezvous->socket, strerror(errno));
        flock(lock, LOCK_UN); /* A child may still share the descriptor. */
    }
    hp_close(&lock);
    return fd;
}
