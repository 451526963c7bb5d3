/* A folder that is copied to a new name takes that name; if the name is a folder already, it goes inside. On
 * a shared file system, that would have the first host make the folder and all others copy into it. So a
 * folder that a copy makes is marked as that copy's own. */
#include "agent/copy/destination.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "protocol/base/timer.h"

/* The mark is an access time. It lies ahead, as listing the folder would overwrite one that is past. */
#define MARK_AHEAD (24 * 3600 * HP_SECOND)
enum { UNMARKED_MODE = S_ISVTX | S_IRWXU }; /* Stands in for the mark, which mkdir cannot set. */

static struct timespec mark_of(const Hp__Item *wanted)
{
    uint64_t time = wanted->identity + MARK_AHEAD;

    return (struct timespec){ .tv_sec = (time_t)(time / HP_SECOND),
                              .tv_nsec = (long)(time % HP_SECOND * 1000) };
}

static bool is_marked(const struct stat *folder, struct timespec mark)
{
    bool keeps_fractions = folder->st_atim.tv_nsec != 0;

    return (folder->st_mode & (S_ISVTX | ACCESSPERMS)) == UNMARKED_MODE ||
           (folder->st_atim.tv_sec == mark.tv_sec &&
            (!keeps_fractions || folder->st_atim.tv_nsec == mark.tv_nsec));
}

static bool make_marked_folder(const char *path, mode_t mode, struct timespec mark)
{
    struct stat made;

    if (mkdir(path, UNMARKED_MODE) < 0 || stat(path, &made) < 0)
        return false;
    utimensat(AT_FDCWD, path, (struct timespec[]){ mark, { .tv_nsec = UTIME_OMIT } }, 0);
    chmod(path, (mode & ALLPERMS) | (made.st_mode & S_ISGID));
    return true;
}

static char *part_of(const char *path, char *(*part)(char *path))
{
    char *scratch = hp_strdup(path), *result = hp_strdup(part(scratch));

    free(scratch);
    return result;
}

int hp_destination_find(struct hp_destination *destination, const Hp__Item *wanted, const Hp__Item *first,
                        struct hp_error *error)
{
    const char *path = wanted->name;
    bool one_source = wanted->size == 1, one_folder = one_source && first->kind == HP__ITEM__KIND__FOLDER;
    bool made = one_folder && make_marked_folder(path, first->mode, mark_of(wanted));
    struct stat found;
    int cause = stat(path, &found) < 0 ? errno : S_ISDIR(found.st_mode) ? 0 : ENOTDIR;
    if (cause == 0 && !made && !(one_folder && is_marked(&found, mark_of(wanted)))) {
        destination->folder = hp_strdup(path);
    } else if (one_folder || (one_source && path[strlen(path) - 1] != '/')) {
        destination->folder = part_of(path, dirname);
        destination->name = part_of(path, basename);
    } else {
        return hp_fail(error, HP__CODE__STOPPED, "cannot copy into %.300s: %s; make that folder first", path,
                       strerror(cause));
    }
    return 0;
}
