#include "system/spawn.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "system/os.h"

pid_t hp_spawn(char *const *argv, char *const *variables, const int fds[HP_SPAWNED_FDS])
{
    posix_spawn_file_actions_t actions;
    pid_t pid;

    posix_spawn_file_actions_init(&actions);
    for (int fd = 0; fd < HP_SPAWNED_FDS; fd++) {
        if (fds[fd] == HP_FD_NULL)
            posix_spawn_file_actions_addopen(&actions, fd, "/dev/null", O_RDWR, 0);
        else if (fds[fd] != HP_FD_INHERITED)
            posix_spawn_file_actions_adddup2(&actions, fds[fd], fd);
    }
    int failure = posix_spawnp(&pid, argv[0], &actions, NULL, argv, variables);
    posix_spawn_file_actions_destroy(&actions);
    errno = failure;
    return failure == 0 ? pid : -1;
}

int hp_capture(char *const *argv, char *const *variables, const int fds[HP_SPAWNED_FDS],
               struct hp_buffer *output)
{
    int ends[2], given[HP_SPAWNED_FDS], status;

    if (pipe2(ends, O_CLOEXEC) < 0)
        return -1;
    for (int fd = 0; fd < HP_SPAWNED_FDS; fd++)
        given[fd] = fds[fd] == HP_FD_CAPTURED ? ends[1] : fds[fd];
    pid_t pid = hp_spawn(argv, variables, given);
    int failure = errno;
    close(ends[1]);
    hp_read_all(ends[0], output);
    close(ends[0]);
    errno = failure;
    return pid < 0 || waitpid(pid, &status, 0) < 0 ? -1 : status;
}
