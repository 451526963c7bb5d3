#include "system/copy/leaf.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "system/copy/archive.h"
#include "system/copy/draft.h"
#include "system/copy/path.h"

enum plan {
    LEAVE_ALONE, /* It is the source itself. */
    WRITE,
    /* The old file is read-only. That is no obstacle if its content is ours, as when a host that shares the
     * directory has just put it there. */
    WRITE_IF_EQUAL,
};

struct hp_leaf {
    struct hp_cursor *cursor;
    struct hp_cursor beyond_link;
    char *name;
    enum plan plan;
    struct hp_draft draft;
    bool is_sparse;
    mode_t mode;
    struct timespec times[2];
};

static int fail(struct hp_leaf *leaf, const char *why)
{
    return hp_cursor_fail(leaf->cursor, leaf->name, why);
}

static int look(struct hp_leaf *leaf, int flags, struct statx *file)
{
    struct hp_directory *directory = hp_cursor_directory(leaf->cursor);
    int result;

    HP_WHILE_LOCKED(directory, result = hp_look(directory->fd, leaf->name, flags, file));
    return result;
}

/* Moves the leaf to where the link of its name leads, and looks at what is there. */
static int follow_link(struct hp_leaf *leaf, struct statx *old)
{
    /* realpath would pass a link that fs.protected_symlinks forbids, so the kernel follows it first. */
    if (look(leaf, 0, old) < 0)
        return fail(leaf, errno == ENOENT ? "it is a link that leads nowhere; remove it" : strerror(errno));
    char *link = hp_path_of_fd(hp_cursor_directory(leaf->cursor)->fd, leaf->name);
    char *real = realpath(link, NULL);
    free(link);
    if (!real)
        return fail(leaf, strerror(errno));

    char *parent = hp_path_parent(real);
    leaf->beyond_link.receiver = leaf->cursor->receiver;
    leaf->cursor = &leaf->beyond_link;
    free(leaf->name);
    leaf->name = hp_path_name(real);
    int result = hp_cursor_open(leaf->cursor, parent);
    free(parent);
    free(real);
    return result;
}

static int open_file(struct hp_leaf *leaf, const struct statx *old)
{
    struct hp_directory *directory = hp_cursor_directory(leaf->cursor);

    if (!old || !S_ISREG(old->stx_mode))
        return hp_draft_open_file(&leaf->draft, directory, leaf->mode) < 0 ? fail(leaf, strerror(errno)) : 0;
    if (hp_draft_open_file(&leaf->draft, directory, S_IRUSR | S_IWUSR) < 0)
        return fail(leaf, errno == EACCES ? "a file is replaced whole, and its directory is not writable"
                                          : strerror(errno));
    if (faccessat(directory->fd, leaf->name, W_OK, 0) < 0)
        leaf->plan = WRITE_IF_EQUAL;
    if (hp_draft_inherit(&leaf->draft, leaf->name, old) < 0)
        return fail(leaf, "a new file could not have its group or its access control list; remove it first");
    return 0;
}

static int open_link(struct hp_leaf *leaf, const Hp__Copy__Item *item, const struct statx *old)
{
    if (old && S_ISREG(old->stx_mode) && hp_cursor_sees(leaf->cursor, old, item->target_stamp))
        return fail(leaf, "the source is a link to this very file, which would be lost");
    if (hp_draft_open_link(&leaf->draft, hp_cursor_directory(leaf->cursor), item->target) < 0)
        return fail(leaf, strerror(errno));
    return 0;
}

static int begin(struct hp_leaf *leaf, const Hp__Copy__Item *item, const char *name, bool follows_links)
{
    struct hp_cursor *cursor = leaf->cursor;
    bool is_file = item->kind == HP__COPY__ITEM__KIND__FILE;
    struct statx found, *old = look(leaf, AT_SYMLINK_NOFOLLOW, &found) == 0 ? &found : NULL;

    if (!old && errno != ENOENT)
        return fail(leaf, strerror(errno));
    if (old && S_ISLNK(old->stx_mode) && is_file && follows_links && follow_link(leaf, old) < 0)
        return -1;
    if (old && hp_cursor_sees(leaf->cursor, old, item->stamp))
        return 0;
    if (hp_cursor_check(leaf->cursor, leaf->name, old) < 0 ||
        (leaf->cursor != cursor && hp_cursor_check(cursor, name, NULL) < 0))
        return -1;
    if (old && !S_ISREG(old->stx_mode) && !S_ISLNK(old->stx_mode))
        return fail(leaf,
                    S_ISDIR(old->stx_mode) ? "a directory is in the way" : "a special file is in the way");
    leaf->plan = WRITE;
    return is_file ? open_file(leaf, old) : open_link(leaf, item, old);
}

struct hp_leaf *hp_leaf_new(struct hp_cursor *cursor, const char *name, const Hp__Copy__Item *item,
                            bool follows_links)
{
    struct hp_leaf *leaf = hp_alloc(sizeof *leaf);

    leaf->cursor = cursor;
    leaf->name = hp_strdup(name);
    leaf->draft.fd = -1;
    leaf->is_sparse = item->is_sparse;
    leaf->mode = item->mode & ACCESSPERMS; /* Set-id bits would lend out the rights of the copy's owner. */
    hp_item_times(item, leaf->times);
    if (begin(leaf, item, name, follows_links) == 0)
        return leaf;
    hp_leaf_free(leaf);
    return NULL;
}

void hp_leaf_free(struct hp_leaf *leaf)
{
    if (!leaf)
        return;
    hp_draft_close(&leaf->draft);
    hp_cursor_close(&leaf->beyond_link);
    free(leaf->name);
    free(leaf);
}

int hp_leaf_add_content(struct hp_leaf *leaf, const uint8_t *bytes, size_t length)
{
    if (leaf->plan != LEAVE_ALONE && hp_draft_add_content(&leaf->draft, bytes, length, leaf->is_sparse) < 0)
        return fail(leaf, strerror(errno));
    return 0;
}

int hp_leaf_add_hole(struct hp_leaf *leaf, uint64_t size)
{
    if (leaf->plan != LEAVE_ALONE && hp_draft_add_hole(&leaf->draft, size) < 0)
        return fail(leaf, strerror(errno));
    return 0;
}

int hp_leaf_finish(struct hp_leaf *leaf)
{
    struct hp_draft *draft = &leaf->draft;

    if (leaf->plan == LEAVE_ALONE)
        return 0;
    if (leaf->plan == WRITE_IF_EQUAL && !hp_draft_has_content_of(draft, leaf->name))
        return fail(leaf, "it is read-only; remove it, or make it writable");
    if ((leaf->cursor->receiver->preserves && hp_draft_set_attributes(draft, leaf->mode, leaf->times) < 0) ||
        hp_draft_publish(draft, leaf->name) < 0)
        return fail(leaf, strerror(errno));
    return 0;
}
