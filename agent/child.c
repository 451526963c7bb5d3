#include "agent/child.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "protocol/base/index.h"
#include "system/os.h"

struct child {
    uint64_t pid;
    hp_child_ended *ended;
    void *item;
};

static struct hp_index children;
static char *title_space;
static size_t title_size;

void hp_title_init(int argc, char **argv)
{
    title_space = argv[0];
    title_size = (size_t)(strchr(argv[argc - 1], '\0') - argv[0]) + 1;
}

void hp_title_set(const char *title)
{
    prctl(PR_SET_NAME, title);
    memset(title_space, 0, title_size);
    snprintf(title_space, title_size, "%s", title);
}

/* posix_spawn leaves glibc's own two signals ignored, and glibc's sigaction refuses to touch them. */
static void reset_signals(void)
{
    static const struct sigaction by_default; /* All zeros mean the same to the kernel. */
    sigset_t none;

    for (int number = 1; number < NSIG; number++)
        syscall(SYS_rt_sigaction, number, &by_default, NULL, NSIG / 8);
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

void hp_child_prepare(const int *fds)
{
    /* The parent's 0 to 2 are open, so no source is overwritten before it is used. */
    for (int fd = 0; fd <= HP_CHILD_FD; fd++) {
        if (fds[fd] >= 0) {
            dup2(fds[fd], fd);
        } else {
            close(fd);
            open("/dev/null", O_RDWR);
        }
    }
    fcntl(HP_CHILD_FD, F_SETFD, FD_CLOEXEC);
    hp_close_from(HP_CHILD_FD + 1);
    reset_signals();
}

pid_t hp_child_fork(const char *title, const int *fds, hp_child_ended *ended, void *item)
{
    pid_t pid = fork();

    if (pid == 0) {
        hp_title_set(title);
        setsid();
        hp_child_prepare(fds);
    } else if (pid > 0) {
        struct child *child = hp_alloc(sizeof *child);
        *child = (struct child){ .pid = (uint64_t)pid, .ended = ended, .item = item };
        hp_index_add(&children, &child->pid);
    }
    return pid;
}

pid_t hp_child_fork_connected(const char *title, int ours[HP_CHILD_SOCKETS], hp_child_ended *ended,
                              void *item)
{
    int its[HP_CHILD_SOCKETS], pair[2], made = 0;
    pid_t pid = -1;

    for (; made < HP_CHILD_SOCKETS && socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) == 0; made++) {
        ours[made] = pair[0];
        its[made] = pair[1];
    }
    if (made == HP_CHILD_SOCKETS)
        pid = hp_child_fork(title, (int[]){ its[0], its[0], its[1], its[2] }, ended, item);
    while (pid != 0 && made-- > 0) {
        close(its[made]);
        if (pid < 0)
            close(ours[made]);
    }
    return pid;
}

bool hp_child_is_ours(pid_t pid)
{
    return hp_index_find(&children, (uint64_t)pid) != NULL;
}

void hp_children_reap(void)
{
    int status;

    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
        struct child *child = hp_index_find(&children, (uint64_t)pid);
        if (!child)
            continue;
        hp_index_remove(&children, &child->pid);
        child->ended(child->item, status);
        free(child);
    }
}
