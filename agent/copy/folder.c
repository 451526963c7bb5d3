#include "agent/copy/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/agent.h"
#include "system/os.h"

static bool is_read_only(mode_t mode)
{
    return (mode & S_IRWXU) != S_IRWXU;
}

/* Whether what gave `result` is worth another try. The copy of a read-only folder may have been locked by an
 * earlier copy, or at any moment by a host that shares it and is done. */
static bool unlocks(struct hp_folder *folder, int result)
{
    enum { MOST_TRIES = 100 };
    static int tries;

    if (result >= 0 || errno != EACCES || !is_read_only(folder->mode) || ++tries > MOST_TRIES) {
        tries = 0;
        return false;
    }
    folder->unlocked = fchmod(folder->fd, folder->mode | S_IRWXU) == 0;
    errno = EACCES;
    return folder->unlocked;
}

int hp_folder_open(struct hp_folder *folder, struct hp_folder *parent, const char *name, mode_t mode)
{
    int made;

    while (unlocks(parent, made = mkdirat(parent->fd, name, mode | S_IRWXU)))
        continue;
    if (made < 0 && errno != EEXIST)
        return -1;
    *folder = (struct hp_folder){
        .fd = openat(parent->fd, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW),
        .mode = mode,
        .unlocked = made == 0 && (is_read_only(mode) || (mode & S_ISGID)), /* mkdir ignores that bit. */
    };
    return folder->fd < 0 ? -1 : 0;
}

int hp_folder_close(struct hp_folder *folder)
{
    int result = folder->unlocked ? fchmod(folder->fd, folder->mode) : 0;

    hp_close(&folder->fd);
    return result;
}

static void choose_name(struct hp_draft *draft)
{
    uint64_t chance;

    hp_random_bytes(&chance, sizeof chance);
    snprintf(draft->name, sizeof draft->name, ".hproxy-%016" PRIx64, chance);
}

int hp_draft_open(struct hp_draft *draft, struct hp_folder *folder, mode_t mode)
{
    *draft = (struct hp_draft){ .folder = folder };
    while (unlocks(folder, draft->fd = openat(folder->fd, ".", O_WRONLY | O_TMPFILE, mode)))
        continue;
    if (draft->fd >= 0 || errno != EOPNOTSUPP)
        return draft->fd < 0 ? -1 : 0;
    choose_name(draft);
    while (unlocks(folder, draft->fd = openat(folder->fd, draft->name, O_WRONLY | O_CREAT | O_EXCL, mode)))
        continue;
    return draft->fd < 0 ? -1 : 0;
}

static int link_as(struct hp_draft *draft, const char *name)
{
    char path[32];
    int result;

    snprintf(path, sizeof path, "/proc/self/fd/%d", draft->fd);
    while (
        unlocks(draft->folder, result = linkat(AT_FDCWD, path, draft->folder->fd, name, AT_SYMLINK_FOLLOW)))
        continue;
    return result;
}

static int rename_to(struct hp_draft *draft, const char *name)
{
    struct hp_folder *folder = draft->folder;
    int result;

    while (unlocks(folder, result = renameat(folder->fd, draft->name, folder->fd, name)))
        continue;
    if (result == 0)
        *draft->name = '\0';
    return result;
}

int hp_draft_publish(struct hp_draft *draft, const char *name)
{
    if (!*draft->name) {
        int linked = link_as(draft, name);
        if (linked == 0 || errno != EEXIST)
            return linked;
        choose_name(draft); /* Only a rename replaces a file in one step. */
        if (link_as(draft, draft->name) < 0)
            return -1;
    }
    int closed = close(draft->fd); /* NFS reports a full disk only now. */
    draft->fd = -1;
    return closed < 0 ? -1 : rename_to(draft, name);
}

void hp_draft_close(struct hp_draft *draft)
{
    int cause = errno;

    hp_close(&draft->fd);
    while (*draft->name && unlocks(draft->folder, unlinkat(draft->folder->fd, draft->name, 0)))
        continue;
    errno = cause;
}

int hp_folder_put_link(struct hp_folder *folder, const char *name, const char *target)
{
    struct hp_draft draft = { .folder = folder, .fd = -1 };
    int result;

    choose_name(&draft);
    while (unlocks(folder, result = symlinkat(target, folder->fd, draft.name)))
        continue;
    if (result == 0)
        result = rename_to(&draft, name);
    hp_draft_close(&draft);
    return result;
}
