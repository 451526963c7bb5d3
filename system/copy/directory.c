#include "system/copy/directory.h"

#include <errno.h>
#include <stdlib.h>

#include "system/copy/identity.h"
#include "system/copy/path.h"

enum { MOST_TRIES = 100 };

int hp_directory_set_mode(const struct hp_directory *directory, mode_t mode)
{
    char *path = hp_path_of_fd(directory->fd, "");
    int result = chmod(path, mode & ALLPERMS);

    free(path);
    return result;
}

int hp_directory_set_times(const struct hp_directory *directory, const struct timespec times[2])
{
    char *path = hp_path_of_fd(directory->fd, "");
    int result = utimensat(AT_FDCWD, path, times, 0);

    free(path);
    return result;
}

static bool unlock(struct hp_directory *directory)
{
    struct statx now;

    if (hp_look(directory->fd, "", 0, &now) < 0)
        return false;
    if ((now.stx_mode & S_IRWXU) == S_IRWXU) /* Another host has just done it. */
        return true;
    if (hp_directory_set_mode(directory, now.stx_mode | S_IRWXU) < 0)
        return false;
    directory->is_unlocked = true;
    directory->locked_mode = now.stx_mode;
    return true;
}

bool hp_directory_unlock_for(struct hp_directory *directory, int result)
{
    bool is_refused = result < 0 && errno == EACCES;
    bool is_worth_it =
        is_refused && directory->may_unlock && directory->tries < MOST_TRIES && unlock(directory);

    directory->tries = is_worth_it ? directory->tries + 1 : 0;
    if (is_refused)
        errno = EACCES;
    return is_worth_it;
}
