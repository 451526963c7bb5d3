#include "system/copy/draft.h"

#include <errno.h>
#include <linux/limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "system/copy/path.h"
#include "system/os.h"

#define POSIX_ACL "system.posix_acl_access"
#define NFS4_ACL "system.nfs4_acl"

int hp_draft_open_file(struct hp_draft *draft, struct hp_directory *directory, mode_t mode)
{
    int flags = O_RDWR | O_CLOEXEC;

    *draft = (struct hp_draft){ .directory = directory };
    HP_WHILE_LOCKED(directory, draft->fd = openat(directory->fd, ".", flags | O_TMPFILE, mode));
    if (draft->fd < 0 && errno == EOPNOTSUPP) {
        draft->name = hp_path_temporary_name();
        HP_WHILE_LOCKED(directory,
                        draft->fd = openat(directory->fd, draft->name, flags | O_CREAT | O_EXCL, mode));
    }
    return draft->fd < 0 ? -1 : 0;
}

int hp_draft_open_link(struct hp_draft *draft, struct hp_directory *directory, const char *target)
{
    int result;

    *draft = (struct hp_draft){ .directory = directory, .fd = -1, .name = hp_path_temporary_name() };
    HP_WHILE_LOCKED(directory, result = symlinkat(target, directory->fd, draft->name));
    return result;
}

int hp_draft_add_hole(struct hp_draft *draft, uint64_t size)
{
    draft->size += size;
    if (size > 0 &&
        (ftruncate(draft->fd, (off_t)draft->size) < 0 || lseek(draft->fd, (off_t)draft->size, SEEK_SET) < 0))
        return -1;
    return 0;
}

/* How many bytes at the start lie in blocks that are all zero; or, without `zero`, in blocks that are not. */
static size_t span(const struct hp_draft *draft, const uint8_t *bytes, size_t length, bool zero)
{
    static const uint8_t zeros[4096];
    size_t at = 0;

    while (at < length) {
        size_t step = HP_MIN(length - at, sizeof zeros - (draft->size + at) % sizeof zeros);
        if ((memcmp(bytes + at, zeros, step) == 0) != zero)
            break;
        at += step;
    }
    return at;
}

int hp_draft_add_content(struct hp_draft *draft, const uint8_t *bytes, size_t length, bool zeros_are_holes)
{
    for (size_t at = 0; at < length;) {
        size_t data = zeros_are_holes ? span(draft, bytes + at, length - at, false) : length;
        if (hp_write_all(draft->fd, bytes + at, data) < 0)
            return -1;
        draft->size += data;
        at += data;
        size_t hole = span(draft, bytes + at, length - at, true);
        if (hp_draft_add_hole(draft, hole) < 0)
            return -1;
        at += hole;
    }
    return 0;
}

static int inherit_owner(const struct hp_draft *draft, const struct stat *own, const struct statx *old)
{
    if (own->st_uid != old->stx_uid && fchown(draft->fd, old->stx_uid, old->stx_gid) == 0)
        return 0;
    if (own->st_gid == old->stx_gid || fchown(draft->fd, (uid_t)-1, old->stx_gid) == 0)
        return 0;
    /* Another group is harmless only if it gets no more and no less than everyone. */
    return (old->stx_mode & S_IRWXG) >> 3 == (old->stx_mode & S_IRWXO) ? 0 : -1;
}

/* An NFSv4 server shows a list for every file, and need not let anyone set one. */
static int inherit_attribute(const struct hp_draft *draft, const char *old_path, const char *name)
{
    static char wanted[XATTR_SIZE_MAX], present[XATTR_SIZE_MAX];
    ssize_t size = lgetxattr(old_path, name, wanted, sizeof wanted);

    if (size < 0)
        return -1;
    if (fgetxattr(draft->fd, name, present, sizeof present) == size &&
        memcmp(wanted, present, (size_t)size) == 0)
        return 0;
    return fsetxattr(draft->fd, name, wanted, (size_t)size, 0);
}

/* Fails only for an access control list, without which the mode could mean something else. */
static int inherit_attributes(const struct hp_draft *draft, const char *old_path)
{
    static char names[XATTR_LIST_MAX];
    ssize_t length = llistxattr(old_path, names, sizeof names);

    if (length < 0)
        return errno == ENOTSUP ? 0 : -1;
    for (const char *name = names; name < names + length; name += strlen(name) + 1) {
        bool is_acl = strcmp(name, POSIX_ACL) == 0 || strcmp(name, NFS4_ACL) == 0;
        if ((is_acl || hp_after(name, "user.")) && inherit_attribute(draft, old_path, name) < 0 && is_acl)
            return -1;
    }
    return 0;
}

int hp_draft_inherit(struct hp_draft *draft, const char *name, const struct statx *old)
{
    mode_t mode = old->stx_mode & ACCESSPERMS;
    struct stat own;
    int result;

    fremovexattr(draft->fd, POSIX_ACL); /* The directory's default, if it has one. */
    if (fstat(draft->fd, &own) < 0 || inherit_owner(draft, &own, old) < 0 ||
        ((own.st_mode & ACCESSPERMS) != mode && fchmod(draft->fd, mode) < 0))
        return -1;
    char *old_path = hp_path_of_fd(draft->directory->fd, name);
    HP_WHILE_LOCKED(draft->directory, result = inherit_attributes(draft, old_path));
    free(old_path);
    return result;
}

bool hp_draft_has_content_of(const struct hp_draft *draft, const char *name)
{
    static uint8_t ours[64 << 10], theirs[sizeof ours];
    int fd = openat(draft->directory->fd, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    bool is_equal = fd >= 0;
    ssize_t got = 1;

    for (off_t at = 0; is_equal && got > 0; at += got) {
        got = pread(draft->fd, ours, sizeof ours, at);
        is_equal =
            got >= 0 && pread(fd, theirs, sizeof theirs, at) == got && memcmp(ours, theirs, (size_t)got) == 0;
    }
    hp_close(&fd);
    return is_equal;
}

int hp_draft_set_attributes(const struct hp_draft *draft, mode_t mode, const struct timespec times[2])
{
    int result;

    if (draft->fd >= 0)
        return fchmod(draft->fd, mode) < 0 ? -1 : futimens(draft->fd, times);
    HP_WHILE_LOCKED(draft->directory,
                    result = utimensat(draft->directory->fd, draft->name, times, AT_SYMLINK_NOFOLLOW));
    return result; /* A link has no mode. */
}

static int link_as(struct hp_draft *draft, const char *name)
{
    char *path = hp_path_of_fd(draft->fd, "");
    int result;

    HP_WHILE_LOCKED(draft->directory,
                    result = linkat(AT_FDCWD, path, draft->directory->fd, name, AT_SYMLINK_FOLLOW));
    free(path);
    return result;
}

int hp_draft_publish(struct hp_draft *draft, const char *name)
{
    struct hp_directory *directory = draft->directory;
    int result;

    if (!draft->name) {
        if ((result = link_as(draft, name)) == 0 || errno != EEXIST)
            return result;
        draft->name = hp_path_temporary_name(); /* Only a rename replaces a file in one step. */
        if (link_as(draft, draft->name) < 0)
            return -1;
    }
    result = draft->fd >= 0 ? close(draft->fd) : 0; /* NFS reports a full disk only now. */
    draft->fd = -1;
    if (result == 0)
        HP_WHILE_LOCKED(directory, result = renameat(directory->fd, draft->name, directory->fd, name));
    if (result == 0) {
        free(draft->name);
        draft->name = NULL;
    }
    return result;
}

void hp_draft_close(struct hp_draft *draft)
{
    hp_close(&draft->fd);
    if (draft->name)
        HP_WHILE_LOCKED(draft->directory, unlinkat(draft->directory->fd, draft->name, 0));
    free(draft->name);
    draft->name = NULL;
}
