#include "system/copy/unpack.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "protocol/frame.h"
#include "system/copy/archive.h"
#include "system/copy/leaf.h"

enum { MOST_DEPTH = PATH_MAX / 2 }; /* No sender can list more. */

enum state { BEFORE_MANIFEST, BETWEEN_ENTRIES, IN_CONTENT, BEFORE_HOLE, COMPLETE };

struct hp_unpacker {
    struct hp_unpack_options options;
    enum state state;
    Hp__Copy__Manifest *manifest;
    struct hp_receiver receiver;
    struct hp_cursor cursor;
    size_t depth;

    struct hp_leaf *leaf;
    uint64_t content_left; /* Before the next item. */
    uint64_t file_left;    /* After that content. */
};

struct hp_unpacker *hp_unpacker_new(const struct hp_unpack_options *options)
{
    struct hp_unpacker *unpacker = hp_alloc(sizeof *unpacker);

    unpacker->options = *options;
    unpacker->receiver.preserves = options->preserves;
    unpacker->cursor.receiver = &unpacker->receiver;
    return unpacker;
}

void hp_unpacker_free(struct hp_unpacker *unpacker)
{
    if (!unpacker)
        return;
    hp_leaf_free(unpacker->leaf);
    hp_cursor_close(&unpacker->cursor);
    hp_message_free(unpacker->manifest);
    free(unpacker);
}

const Hp__Copy__Doubt *hp_unpacker_doubt(const struct hp_unpacker *unpacker)
{
    const struct hp_claim *refusal = &unpacker->receiver.refusal;

    return refusal->kind == HP_MAYBE_SOURCE ? &refusal->doubt : NULL;
}

static int reject(struct hp_unpacker *unpacker)
{
    return hp_archive_reject(&unpacker->receiver.error);
}

/* Expects `length` bytes of content, after which the file is that much nearer to its size. */
static int expect_content(struct hp_unpacker *unpacker, uint64_t length)
{
    if (length > unpacker->file_left)
        return reject(unpacker);
    unpacker->state = IN_CONTENT;
    unpacker->content_left = length;
    unpacker->file_left -= length;
    return 0;
}

static int take_hole(struct hp_unpacker *unpacker, const Hp__Copy__Item *item)
{
    if (item->kind != HP__COPY__ITEM__KIND__HOLE || item->size > unpacker->file_left)
        return reject(unpacker);
    unpacker->file_left -= item->size;
    return hp_leaf_add_hole(unpacker->leaf, item->size) < 0 ? -1 : expect_content(unpacker, item->length);
}

static int take_leaf(struct hp_unpacker *unpacker, const char *name, const Hp__Copy__Item *item)
{
    unpacker->file_left = item->kind == HP__COPY__ITEM__KIND__FILE ? item->size : 0;
    if (item->size > INT64_MAX || expect_content(unpacker, item->length) < 0)
        return reject(unpacker);
    unpacker->leaf = hp_leaf_new(&unpacker->cursor, name, item, !unpacker->options.is_confined);
    return unpacker->leaf ? 0 : -1;
}

static int take_directory(struct hp_unpacker *unpacker, const char *name, const Hp__Copy__Item *item)
{
    const char *marker = unpacker->depth == 0 ? unpacker->options.marker : NULL;

    if (++unpacker->depth > MOST_DEPTH)
        return reject(unpacker);
    return hp_cursor_enter(&unpacker->cursor, name, item, marker);
}

static int take_end(struct hp_unpacker *unpacker)
{
    if (unpacker->depth == 0) {
        unpacker->state = COMPLETE;
        return 0;
    }
    unpacker->depth--;
    return hp_cursor_leave(&unpacker->cursor);
}

static bool is_single_name(const char *name)
{
    return *name && strlen(name) <= NAME_MAX && !strchr(name, '/') && strcmp(name, "..") != 0;
}

static int take_entry(struct hp_unpacker *unpacker, const Hp__Copy__Item *item)
{
    const char *name = unpacker->depth == 0 && unpacker->options.name ? unpacker->options.name : item->name;

    if (item->kind == HP__COPY__ITEM__KIND__END)
        return take_end(unpacker);
    if (!is_single_name(item->name))
        return reject(unpacker);
    if (item->kind == HP__COPY__ITEM__KIND__DIRECTORY)
        return take_directory(unpacker, name, item);
    if (item->kind == HP__COPY__ITEM__KIND__FILE || item->kind == HP__COPY__ITEM__KIND__LINK)
        return take_leaf(unpacker, name, item);
    return reject(unpacker);
}

static int open_destination(struct hp_unpacker *unpacker)
{
    const char *path = unpacker->options.directory;
    struct statx file;

    if (!unpacker->options.is_confined)
        return hp_cursor_open(&unpacker->cursor, path);
    if (hp_look(AT_FDCWD, path, AT_SYMLINK_NOFOLLOW, &file) == 0 && S_ISLNK(file.stx_mode))
        return hp_fail(&unpacker->receiver.error, HP__CODE__STOPPED,
                       "cannot write %.300s: it is a link, which a host may have sent earlier; remove it",
                       path);
    return hp_cursor_make_and_open(&unpacker->cursor, path);
}

/* The next three each take one step. They return whether they could, and leave a failure in the receiver. */

static bool read_manifest(struct hp_unpacker *unpacker, struct hp_buffer *input)
{
    const struct hp_unpack_options *options = &unpacker->options;

    unpacker->manifest = hp_archive_take(input, &hp__copy__manifest__descriptor, &unpacker->receiver.error);
    if (!unpacker->manifest)
        return false;
    unpacker->receiver.guard = (struct hp_guard){ unpacker->manifest, options->doubts, options->doubt_count };
    unpacker->state = BETWEEN_ENTRIES;
    return open_destination(unpacker) == 0;
}

static bool read_item(struct hp_unpacker *unpacker, struct hp_buffer *input)
{
    Hp__Copy__Item *item = hp_archive_take(input, &hp__copy__item__descriptor, &unpacker->receiver.error);
    bool is_taken = item && (unpacker->state == BEFORE_HOLE ? take_hole : take_entry)(unpacker, item) == 0;

    hp_message_free(item);
    return is_taken;
}

static bool read_content(struct hp_unpacker *unpacker, struct hp_buffer *input)
{
    size_t length = HP_MIN(unpacker->content_left, input->length);

    if (hp_leaf_add_content(unpacker->leaf, input->bytes, length) < 0)
        return false;
    hp_buffer_drop(input, length);
    unpacker->content_left -= length;
    if (unpacker->content_left > 0)
        return false;
    if (unpacker->file_left > 0) {
        unpacker->state = BEFORE_HOLE;
        return true;
    }
    int result = hp_leaf_finish(unpacker->leaf);
    hp_leaf_free(unpacker->leaf);
    unpacker->leaf = NULL;
    unpacker->state = BETWEEN_ENTRIES;
    return result == 0;
}

static bool step(struct hp_unpacker *unpacker, struct hp_buffer *input)
{
    switch (unpacker->state) {
    case BEFORE_MANIFEST:
        return read_manifest(unpacker, input);
    case BETWEEN_ENTRIES:
    case BEFORE_HOLE:
        return read_item(unpacker, input);
    case IN_CONTENT:
        return read_content(unpacker, input);
    case COMPLETE:
        if (input->length > 0)
            reject(unpacker);
    }
    return false;
}

int hp_unpack(struct hp_unpacker *unpacker, struct hp_buffer *input, struct hp_error *error)
{
    const struct hp_error *own = &unpacker->receiver.error;

    while (step(unpacker, input))
        continue;
    if (own->code != HP__CODE__NONE)
        return hp_fail(error, own->code, "%s", own->why);
    return unpacker->state == COMPLETE;
}
