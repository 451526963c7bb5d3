#include "system/rendezvous.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "protocol/base/text.h"
#include "protocol/frame.h"
#include "system/job.h"
#include "system/os.h"

int hp_rendezvous_make_folder(const struct hp_rendezvous *rendezvous, struct hp_error *error)
{
    const char *folder = rendezvous->folder;
    struct stat found;

    if (lstat(folder, &found) < 0) {
        mode_t mask = umask(0);
        int made = mkdir(folder, 0700);
        umask(mask);
        if ((made < 0 && errno != EEXIST) || lstat(folder, &found) < 0)
            return hp_fail(error, HP__CODE__LOCAL, "cannot make %s: %s; set runtime-dir", folder,
                           strerror(errno));
    }
    if (!S_ISDIR(found.st_mode) || found.st_uid != geteuid() || (found.st_mode & 077) != 0)
        return hp_fail(error, HP__CODE__LOCAL, "%s is not a private folder of yours (owner %u, mode %o)",
                       folder, found.st_uid, found.st_mode & 0777);
    return 0;
}

/* Commands inherit their agent's job, group and container, so each such setting has an agent of its own. */
static uint64_t key_for(const char *job)
{
    const char *step = getenv(HP_STEP_VARIABLE);
    struct hp_buffer cgroups = { 0 };
    struct stat root = { 0 };

    hp_read_file(&cgroups, "/proc/self/cgroup");
    char *cgroup = hp_job_in_cgroups(hp_buffer_text(&cgroups));
    char *scope =
        hp_format("%s\n%s\n%s\n%s", hp_host_name(), job, cgroup ? cgroup : "", *job && step ? step : "");
    stat("/", &root);
    const uint64_t numbers[] = { root.st_dev, root.st_ino, getegid(),
                                 prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) == 1 };
    uint64_t key = hp_hash(hp_hash(HP_WIRE_VERSION, scope, strlen(scope)), numbers, sizeof numbers);
    free(scope);
    free(cgroup);
    hp_buffer_free(&cgroups);
    return key;
}

int hp_rendezvous_open(struct hp_rendezvous *rendezvous, const char *runtime_dir, const char *job,
                       struct hp_error *error)
{
    int length =
        snprintf(rendezvous->folder, sizeof rendezvous->folder, "%s/hproxy-%u", runtime_dir, geteuid());

    if (length >= (int)sizeof rendezvous->folder)
        return hp_fail(error, HP__CODE__LOCAL, "runtime-dir %s is too long for a socket's path", runtime_dir);
    snprintf(rendezvous->socket, sizeof rendezvous->socket, "%s/%016" PRIx64, rendezvous->folder,
             key_for(job));
    rendezvous->in_job = *job != '\0';
    return hp_rendezvous_make_folder(rendezvous, error);
}

bool hp_peer_is_us(int fd)
{
    struct ucred peer;
    socklen_t size = sizeof peer;

    return getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.uid == geteuid();
}

int hp_rendezvous_connect(const struct hp_rendezvous *rendezvous, pid_t pid)
{
    struct sockaddr_un address = { .sun_family = AF_UNIX };
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);

    snprintf(address.sun_path, sizeof address.sun_path, pid ? "%s.%d" : "%s", rendezvous->socket, pid);
    errno = fd < 0 ? errno : EPERM;
    if (fd >= 0 && (connect(fd, (struct sockaddr *)&address, sizeof address) < 0 || !hp_peer_is_us(fd)))
        hp_close(&fd);
    return fd;
}

void hp_rendezvous_each(const struct hp_rendezvous *rendezvous,
                        void (*visit)(const char *name, pid_t pid, bool lives))
{
    char *pattern = hp_format("%s.*", rendezvous->socket);
    glob_t names;

    if (glob(pattern, 0, NULL, &names) == 0) {
        for (size_t i = 0; i < names.gl_pathc; i++) {
            pid_t pid = (pid_t)strtol(strrchr(names.gl_pathv[i], '.') + 1, NULL, 10);
            visit(names.gl_pathv[i], pid, hp_process_is_named(pid, "hproxy-agent"));
        }
        globfree(&names);
    }
    free(pattern);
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
    int fd = listener < 0 ? -1 : hp_rendezvous_connect(rendezvous, 0);

    if (fd < 0)
        hp_fail(error, HP__CODE__LOCAL, "cannot make a socket in %s: %s; set runtime-dir", rendezvous->folder,
                strerror(errno));
    else if (start(listener, context, error) < 0)
        hp_close(&fd);
    hp_close(&listener);
    return fd;
}

int hp_rendezvous_join(const struct hp_rendezvous *rendezvous, hp_agent_starter *start, void *context,
                       struct hp_error *error)
{
    int fd = hp_rendezvous_connect(rendezvous, 0);

    if (fd >= 0)
        return fd;
    int lock = open(rendezvous->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (lock < 0 || flock(lock, LOCK_EX) < 0) {
        hp_fail(error, HP__CODE__LOCAL, "cannot lock %s: %s", rendezvous->folder, strerror(errno));
    } else {
        fd = hp_rendezvous_connect(rendezvous, 0);
        if (fd < 0 && (errno == ENOENT || errno == ECONNREFUSED))
            fd = start_agent(rendezvous, start, context, error);
        else if (fd < 0)
            hp_fail(error, HP__CODE__LOCAL, "cannot connect to %s: %s", rendezvous->socket, strerror(errno));
        flock(lock, LOCK_UN); /* A child may still share the descriptor. */
    }
    hp_close(&lock);
    return fd;
}
