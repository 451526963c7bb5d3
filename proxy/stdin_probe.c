#include "proxy/stdin_probe.h"

#include <poll.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "protocol/base/memory.h"

/* A shell makes a pipeline's pipe for us alone. One that our parent reads too has merely been inherited. */
static bool is_inherited(const struct stat *ours)
{
    char *path = hp_format("/proc/%d/fd/0", getppid());
    struct stat parents;
    bool differs =
        stat(path, &parents) == 0 && (parents.st_dev != ours->st_dev || parents.st_ino != ours->st_ino);

    free(path);
    return !differs;
}

bool hp_stdin_is_meant_for_us(void)
{
    struct stat input;
    int waiting = 0;

    if (fstat(STDIN_FILENO, &input) < 0)
        return false;
    if (S_ISREG(input.st_mode)) /* A file that is partly read belongs to a `while read` loop around us. */
        return input.st_size > 0 && lseek(STDIN_FILENO, 0, SEEK_CUR) == 0;
    if (!S_ISFIFO(input.st_mode) && !S_ISSOCK(input.st_mode))
        return false;
    if (ioctl(STDIN_FILENO, FIONREAD, &waiting) == 0 && waiting > 0)
        return true;
    /* The writer may be slow, as in `curl URL | hproxy run HOSTS sh`. */
    bool has_ended = poll(&(struct pollfd){ .fd = STDIN_FILENO, .events = POLLIN }, 1, 0) != 0;
    return S_ISFIFO(input.st_mode) && !has_ended && !is_inherited(&input);
}
