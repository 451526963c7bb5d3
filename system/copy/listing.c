#include "system/copy/listing.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "system/copy/archive.h"
#include "system/copy/manifest.h"
#include "system/copy/path.h"
#include "system/os.h"

enum { MOST_ITEMS = 1000000, STAT_BLOCK = 512 };

struct lister {
    struct hp_listing *listing;
    struct hp_manifest *manifest;
    size_t item_count;
    struct hp_error *error;
};

int hp_cannot_copy(const char *path, const char *why, struct hp_error *error)
{
    return hp_fail(error, HP__CODE__STOPPED, "cannot copy %.300s: %s", path, why);
}

static int fail_by_errno(struct lister *lister, const char *path)
{
    const char *too_deep = "a path in it is longer than 4,095 bytes, which is the limit; pack it with tar";

    return hp_cannot_copy(path, strlen(path) < PATH_MAX ? strerror(errno) : too_deep, lister->error);
}

static int add_item(struct lister *lister, const char *path, const Hp__Copy__Item *item)
{
    struct hp_listing *listing = lister->listing;

    if (++lister->item_count > MOST_ITEMS)
        return hp_cannot_copy(path, "a copy takes at most 1,000,000 files, directories and holes; send parts",
                              lister->error);
    hp_archive_add(&listing->items, item);
    listing->version = hp_hash_number(hp_hash(listing->version, item->name, strlen(item->name)), item->stamp);
    return 0;
}

static void add_end(struct lister *lister)
{
    Hp__Copy__Item end = HP__COPY__ITEM__INIT;

    end.kind = HP__COPY__ITEM__KIND__END;
    hp_archive_add(&lister->listing->items, &end);
}

/* Adds an item, and the content that follows it, from `offset` in the file. */
static int add_content(struct lister *lister, struct hp_extent file, uint64_t offset,
                       const Hp__Copy__Item *item)
{
    struct hp_listing *listing = lister->listing;
    int result = add_item(lister, file.path, item);

    if (result < 0 || item->length == 0)
        return result;
    file.offset = offset;
    file.length = item->length;
    file.items_before = listing->items.length;
    file.content_before = listing->content_size;
    listing->extents = hp_grow(listing->extents, listing->extent_count, sizeof file);
    listing->extents[listing->extent_count++] = file;
    listing->content_size += file.length;
    return 0;
}

/* Where the next data or hole begins. A file system that cannot tell has data throughout. */
static uint64_t seek(int fd, uint64_t from, int whence, uint64_t size)
{
    off_t found = lseek(fd, (off_t)from, whence);

    if (found < 0)
        return whence == SEEK_DATA && errno != ENXIO ? from : size;
    return HP_MIN((uint64_t)found, size);
}

static int add_sparse_file(struct lister *lister, struct hp_extent file, int fd, Hp__Copy__Item *item)
{
    Hp__Copy__Item hole = HP__COPY__ITEM__INIT;
    struct statx now;

    item->is_sparse = true;
    item->length = seek(fd, 0, SEEK_HOLE, item->size);
    hole.kind = HP__COPY__ITEM__KIND__HOLE;
    int result = add_content(lister, file, 0, item);
    for (uint64_t at = item->length; at < item->size && result == 0; at += hole.size + hole.length) {
        hole.size = seek(fd, at, SEEK_DATA, item->size) - at;
        hole.length = seek(fd, at + hole.size, SEEK_HOLE, item->size) - at - hole.size;
        result = add_content(lister, file, at + hole.size, &hole);
    }
    if (result == 0 && (hp_look(fd, "", 0, &now) < 0 || hp_stamp_of(&now) != item->stamp))
        return hp_cannot_copy(file.path, HP_SOURCE_CHANGED, lister->error); /* No read may show it later. */
    return result;
}

/* A file in /proc has content, and no size. One that has only just been written to has a new stamp. */
static int add_empty_file(struct lister *lister, const char *path, int fd, const Hp__Copy__Item *item)
{
    struct statx now;

    if (read(fd, &(char){ 0 }, 1) > 0 && hp_look(fd, "", 0, &now) == 0)
        return hp_cannot_copy(path, hp_stamp_of(&now) == item->stamp ? HP_SIZE_IS_FALSE : HP_SOURCE_CHANGED,
                              lister->error);
    return add_item(lister, path, item);
}

static int add_file(struct lister *lister, const char *path, const struct statx *file, Hp__Copy__Item *item)
{
    struct hp_strings *paths = &lister->listing->paths;
    bool is_dense = file->stx_size > 0 && file->stx_blocks * STAT_BLOCK >= file->stx_size;
    int fd = -1;

    if (is_dense ? access(path, R_OK) < 0 : (fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC)) < 0)
        return fail_by_errno(lister, path);
    hp_strings_add(paths, path);
    struct hp_extent whole = { .path = paths->at[paths->count - 1], .stamp = item->stamp };
    item->kind = HP__COPY__ITEM__KIND__FILE;
    item->size = item->length = file->stx_size;
    int result = is_dense          ? add_content(lister, whole, 0, item)
                 : item->size == 0 ? add_empty_file(lister, path, fd, item)
                                   : add_sparse_file(lister, whole, fd, item);
    hp_close(&fd);
    return result;
}

static int add_link(struct lister *lister, const char *path, Hp__Copy__Item item)
{
    char *target = hp_alloc(PATH_MAX);
    struct statx file;

    item.kind = HP__COPY__ITEM__KIND__LINK;
    item.target = target;
    item.target_stamp = hp_look(AT_FDCWD, path, 0, &file) == 0 ? hp_stamp_of(&file) : 0;
    int result = readlink(path, target, PATH_MAX - 1) < 0 ? fail_by_errno(lister, path)
                                                          : add_item(lister, path, &item);
    free(target);
    return result;
}

static int add_entry(struct lister *lister, const char *path, char *name, const struct statx *file);

static int is_child(const struct dirent *entry)
{
    return strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
}

static int add_child(struct lister *lister, const char *directory, char *name)
{
    char *path = hp_path_join(directory, name);
    struct statx file;
    int result = hp_look(AT_FDCWD, path, AT_SYMLINK_NOFOLLOW, &file) < 0
                     ? fail_by_errno(lister, path)
                     : add_entry(lister, path, name, &file);

    free(path);
    return result;
}

static int add_directory(struct lister *lister, const char *path, const struct statx *directory,
                         Hp__Copy__Item *item)
{
    struct dirent **children;
    int count = scandir(path, &children, is_child, alphasort);

    if (count < 0)
        return fail_by_errno(lister, path);
    hp_manifest_add_directory(lister->manifest, path, directory);
    item->kind = HP__COPY__ITEM__KIND__DIRECTORY;
    item->stamp = directory->stx_ino;
    int result = add_item(lister, path, item);
    for (int i = 0; i < count; i++) {
        if (result == 0)
            result = add_child(lister, path, children[i]->d_name);
        free(children[i]);
    }
    free(children);
    add_end(lister);
    return result;
}

static Hp__Copy__Item__Time time_of(struct statx_timestamp timestamp)
{
    Hp__Copy__Item__Time time = HP__COPY__ITEM__TIME__INIT;

    time.seconds = timestamp.tv_sec;
    time.nanoseconds = timestamp.tv_nsec;
    return time;
}

static int add_entry(struct lister *lister, const char *path, char *name, const struct statx *file)
{
    Hp__Copy__Item__Time accessed = time_of(file->stx_atime), modified = time_of(file->stx_mtime);
    Hp__Copy__Item item = HP__COPY__ITEM__INIT;

    item.name = name;
    item.mode = file->stx_mode & ALLPERMS;
    item.accessed = &accessed;
    item.modified = &modified;
    item.stamp = hp_stamp_of(file);
    if (S_ISREG(file->stx_mode))
        return add_file(lister, path, file, &item);
    if (S_ISLNK(file->stx_mode))
        return add_link(lister, path, item);
    if (S_ISDIR(file->stx_mode))
        return add_directory(lister, path, file, &item);
    return hp_cannot_copy(path, "it is not a file, a directory or a symbolic link", lister->error);
}

static int add_source(struct lister *lister, const char *path, char *name, bool is_alone)
{
    struct statx file;

    if (!*path)
        return hp_fail(lister->error, HP__CODE__USAGE, "a source's name is empty");
    if (hp_look(AT_FDCWD, path, 0, &file) < 0)
        return fail_by_errno(lister, path);
    lister->listing->is_one_directory = is_alone && S_ISDIR(file.stx_mode);
    if (add_entry(lister, path, name, &file) < 0)
        return -1;
    return hp_manifest_add_source(lister->manifest, path, &file) < 0 ? fail_by_errno(lister, path) : 0;
}

/* What a source is called inside the destination. As in cp, "." stands for the destination itself. */
static char *name_of(const char *source)
{
    char *name = hp_path_name(source);

    if (strcmp(name, "..") != 0 && strcmp(name, "/") != 0)
        return name;
    free(name);
    return hp_strdup(".");
}

static int compare_names(const void *left, const void *right)
{
    return strcmp(left, right);
}

int hp_listing_make(struct hp_listing *listing, char *const *sources, size_t count, struct hp_error *error)
{
    struct lister lister = { .listing = listing, .manifest = hp_manifest_new(), .error = error };
    void *names = NULL;
    int result = 0;

    for (size_t i = 0; i < count && result == 0; i++) {
        char *name = name_of(sources[i]);
        bool is_new = *(char **)hp_allocated(tsearch(name, &names, compare_names)) == name;
        result =
            is_new || strcmp(name, ".") == 0
                ? add_source(&lister, sources[i], name, count == 1)
                : hp_cannot_copy(sources[i], "it would replace an earlier source of the same name", error);
        if (!is_new)
            free(name);
    }
    tdestroy(names, free);
    add_end(&lister);
    if (result == 0)
        hp_manifest_write(lister.manifest, &listing->manifest);
    hp_manifest_free(lister.manifest);
    return result;
}

void hp_listing_free(struct hp_listing *listing)
{
    hp_buffer_free(&listing->manifest);
    hp_buffer_free(&listing->items);
    hp_strings_free(&listing->paths);
    free(listing->extents);
}
