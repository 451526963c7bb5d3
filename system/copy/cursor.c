#include "system/copy/cursor.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "system/copy/archive.h"
#include "system/copy/path.h"
#include "system/os.h"

enum { OPEN_DIRECTORY = O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC };

/* A directory that the cursor is in or below. Only the innermost is open. */
struct hp_cursor_level {
    struct hp_cursor_level *parent;
    struct hp_directory directory;
    struct hp_position position;
    size_t path_length;
    mode_t mode; /* The source's, as are the times. */
    struct timespec times[2];
};

struct hp_directory *hp_cursor_directory(const struct hp_cursor *cursor)
{
    return &cursor->level->directory;
}

int hp_cursor_fail(struct hp_cursor *cursor, const char *name, const char *why)
{
    const char *directory = hp_buffer_text(&cursor->path);
    char *path = *name ? hp_path_join(directory, name) : hp_strdup(directory);

    hp_fail(&cursor->receiver->error, HP__CODE__STOPPED, "cannot write %.300s: %s", path, why);
    free(path);
    return -1;
}

static int refuse(struct hp_cursor *cursor, const char *name, struct hp_claim claim)
{
    cursor->receiver->refusal = claim;
    return hp_cursor_fail(cursor, name,
                          "it is part of the source, on a file system that both ends share; choose another "
                          "destination");
}

int hp_cursor_check(struct hp_cursor *cursor, const char *name, const struct statx *file)
{
    struct hp_claim claim = hp_guard_claim(&cursor->receiver->guard, &cursor->level->position, name, file);

    return claim.kind == HP_NOT_SOURCE ? 0 : refuse(cursor, name, claim);
}

bool hp_cursor_sees(const struct hp_cursor *cursor, const struct statx *file, uint64_t senders_stamp)
{
    return hp_stamp_of(file) == senders_stamp &&
           hp_guard_may_be_shared(&cursor->receiver->guard, &cursor->level->position);
}

static void push(struct hp_cursor *cursor, const char *name)
{
    struct hp_cursor_level *level = hp_alloc(sizeof *level);
    struct hp_buffer *path = &cursor->path;

    if (cursor->level && path->bytes[path->length - 1] != '/')
        hp_buffer_add_text(path, "/");
    hp_buffer_add_text(path, name);
    level->parent = cursor->level;
    level->directory.fd = -1;
    level->path_length = path->length;
    cursor->level = level;
}

static void pop(struct hp_cursor *cursor)
{
    struct hp_cursor_level *level = cursor->level;

    cursor->level = level->parent;
    cursor->path.length = level->parent ? level->parent->path_length : 0;
    hp_close(&level->directory.fd);
    hp_routes_free(&level->position.routes);
    free(level);
}

int hp_cursor_open(struct hp_cursor *cursor, const char *path)
{
    push(cursor, path);
    cursor->level->directory.fd = hp_guard_open(&cursor->receiver->guard, &cursor->level->position, path);
    return cursor->level->directory.fd < 0 ? hp_cursor_fail(cursor, "", strerror(errno)) : 0;
}

int hp_cursor_make_and_open(struct hp_cursor *cursor, const char *path)
{
    char *parent = hp_path_parent(path), *name = hp_path_name(path);
    int result = 0;

    if (strcmp(parent, path) != 0 && access(path, F_OK) < 0 && errno == ENOENT) {
        if (hp_cursor_make_and_open(cursor, parent) < 0 || hp_cursor_check(cursor, name, NULL) < 0)
            result = -1;
        else if (mkdirat(cursor->level->directory.fd, name, ACCESSPERMS) < 0 && errno != EEXIST)
            result = hp_cursor_fail(cursor, name, strerror(errno));
        hp_cursor_close(cursor);
    }
    free(parent);
    free(name);
    return result < 0 ? -1 : hp_cursor_open(cursor, path);
}

static int open_child(struct hp_directory *parent, const char *name)
{
    int fd;

    HP_WHILE_LOCKED(parent, fd = openat(parent->fd, name, OPEN_DIRECTORY));
    return fd;
}

/* Returns 1 if it made the directory, and 0 if a host that shares the parent was first. */
static int make_child(struct hp_cursor *cursor, const char *name, mode_t mode, const char *marker)
{
    struct hp_directory *parent = &cursor->level->directory;
    int result;

    if (hp_cursor_check(cursor, name, NULL) < 0)
        return -1;
    if (marker && mknodat(parent->fd, marker, S_IFREG | S_IRUSR | S_IWUSR, 0) < 0 && errno != EEXIST)
        return hp_cursor_fail(cursor, name, strerror(errno));
    HP_WHILE_LOCKED(parent, result = mkdirat(parent->fd, name, mode | S_IRWXU));
    return result < 0 && errno != EEXIST ? hp_cursor_fail(cursor, name, strerror(errno)) : result == 0;
}

int hp_cursor_enter(struct hp_cursor *cursor, const char *name, const Hp__Copy__Item *item,
                    const char *marker)
{
    struct hp_cursor_level *parent = cursor->level;
    mode_t mode = item->mode & ALLPERMS, lacking = S_IRWXU & ~mode;
    int fd = open_child(&parent->directory, name), made = 0;
    struct statx found;

    if (fd < 0 && errno == ENOENT) {
        if ((made = make_child(cursor, name, mode, marker)) < 0)
            return -1;
        fd = open_child(&parent->directory, name);
    }
    if (fd < 0 || hp_look(fd, "", 0, &found) < 0) {
        hp_cursor_fail(cursor, name, errno == ENOTDIR ? "a file or a link is in the way" : strerror(errno));
        hp_close(&fd);
        return -1;
    }
    push(cursor, name);
    hp_close(&parent->directory.fd);

    struct hp_cursor_level *level = cursor->level;
    hp_guard_descend(&cursor->receiver->guard, &level->position, &parent->position, name, fd, &found, made);
    bool is_source = level->position.claim.kind != HP_NOT_SOURCE;
    level->directory = (struct hp_directory){ .fd = fd,
                                              .may_unlock = lacking && !is_source,
                                              .is_unlocked = lacking && made,
                                              .locked_mode = found.stx_mode & ~lacking };
    level->mode = mode;
    hp_item_times(item, level->times);
    /* In the source itself, each entry is found to be there already. */
    return is_source && found.stx_ino != item->stamp ? refuse(cursor, "", level->position.claim) : 0;
}

/* Opens the parent again. If the directory has been moved, its ".." leads somewhere else. */
static int reopen_parent(struct hp_cursor *cursor)
{
    struct hp_cursor_level *level = cursor->level;
    const struct statx *parent = &level->parent->position.routes.directory;
    int fd = open_child(&level->directory,
                        hp_is_same_file(&level->position.routes.directory, parent) ? "." : "..");
    struct statx found;

    level->parent->directory.fd = fd;
    bool is_open = fd >= 0 && hp_look(fd, "", 0, &found) == 0;
    if (is_open && hp_is_same_file(&found, parent))
        return 0;
    hp_cursor_fail(cursor, "", is_open ? "it was moved during the copy" : strerror(errno));
    hp_close(&level->parent->directory.fd);
    return -1;
}

static int set_attributes(const struct hp_cursor_level *level, bool preserves)
{
    const struct hp_directory *directory = &level->directory;

    if (level->position.claim.kind != HP_NOT_SOURCE)
        return 0;
    if (!preserves)
        return directory->is_unlocked ? hp_directory_set_mode(directory, directory->locked_mode) : 0;
    if (hp_directory_set_times(directory, level->times) < 0)
        return -1;
    return hp_directory_set_mode(directory, level->mode);
}

static int leave(struct hp_cursor *cursor, bool preserves)
{
    int result = reopen_parent(cursor);

    if (set_attributes(cursor->level, preserves) < 0)
        result = hp_cursor_fail(cursor, "", strerror(errno));
    pop(cursor);
    return result;
}

int hp_cursor_leave(struct hp_cursor *cursor)
{
    return leave(cursor, cursor->receiver->preserves);
}

void hp_cursor_close(struct hp_cursor *cursor)
{
    while (cursor->level) {
        if (cursor->level->parent && cursor->level->directory.fd >= 0)
            leave(cursor, false); /* Locks what was unlocked. */
        else
            pop(cursor);
    }
    hp_buffer_free(&cursor->path);
}
