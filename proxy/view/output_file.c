#include "proxy/view/output_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "proxy/fatal.h"

static const char *given;
static char *final, *temporary;

static _Noreturn void give_up(void)
{
    int cause = errno;

    if (temporary)
        unlink(temporary);
    hp_fatal("cannot write %s: %s", given, strerror(cause));
}

void hp_output_file_begin(const char *path)
{
    struct stat old = { .st_mode = S_IFREG | 0666 };

    if (!path || strcmp(path, "-") == 0)
        return;
    given = path;
    bool exists = stat(path, &old) == 0;
    if (S_ISREG(old.st_mode)) { /* A device or a pipe must not be replaced. */
        if (!(final = exists ? realpath(path, NULL) : hp_strdup(path)))
            give_up();
        temporary = hp_format("%s.%d.part", final, getpid());
    }
    int fd =
        open(temporary ? temporary : path, O_WRONLY | (temporary ? O_CREAT | O_EXCL : 0), old.st_mode & 0777);
    if (fd < 0 || dup2(fd, STDOUT_FILENO) < 0)
        give_up();
    if (exists && temporary)
        fchmod(fd, old.st_mode & 0777); /* Whatever the umask. */
    close(fd);
}

void hp_output_file_end(void)
{
    if (given && (fflush(stdout) != 0 || ferror(stdout) || (temporary && rename(temporary, final) < 0)))
        give_up();
}
