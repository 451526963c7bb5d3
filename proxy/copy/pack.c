#include "proxy/copy/pack.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "protocol/base/text.h"
#include "system/archive.h"
#include "system/os.h"

enum { MOST_ITEMS = 1000000 };

/* A file that has content. The archive is `items`, with the contents put in between. */
struct content {
    char *path;
    uint64_t start, size;
    size_t items_before; /* In bytes. */
    struct timespec modified;
};

struct hp_pack {
    struct hp_buffer items;
    size_t item_count;
    struct content *contents;
    size_t content_count;
    uint64_t content_size;

    const struct content *open;
    int fd;
};

uint64_t hp_pack_size(const struct hp_pack *pack)
{
    return pack->items.length + pack->content_size;
}

static int cannot_copy(const char *path, const char *why, struct hp_error *error)
{
    return hp_fail(error, HP__CODE__STOPPED, "cannot copy %.300s: %s", path, why);
}

static void add_end(struct hp_pack *pack)
{
    Hp__Item end = HP__ITEM__INIT;

    end.kind = HP__ITEM__KIND__END;
    hp_item_write(&pack->items, &end);
}

static const char size_is_false[] = "its size is not what it holds, as in /proc; write it to a file first";

static bool has_content(const char *path)
{
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    bool has = fd >= 0 && read(fd, &(char){ 0 }, 1) > 0;

    hp_close(&fd);
    return has;
}

static int add_file(struct hp_pack *pack, const char *path, const struct stat *file, Hp__Item *item,
                    struct hp_error *error)
{
    if (access(path, R_OK) < 0)
        return cannot_copy(path, strerror(errno), error);
    if (file->st_size == 0 && has_content(path))
        return cannot_copy(path, size_is_false, error);
    item->kind = HP__ITEM__KIND__FILE;
    item->size = (uint64_t)file->st_size;
    hp_item_write(&pack->items, item);
    if (item->size == 0)
        return 0;
    pack->contents = hp_grow(pack->contents, pack->content_count, sizeof *pack->contents);
    pack->contents[pack->content_count++] = (struct content){
        .path = hp_strdup(path),
        .start = hp_pack_size(pack),
        .size = item->size,
        .items_before = pack->items.length,
        .modified = file->st_mtim,
    };
    pack->content_size += item->size;
    return 0;
}

static int add_link(struct hp_pack *pack, const char *path, Hp__Item item, struct hp_error *error)
{
    char target[PATH_MAX];
    ssize_t length = readlink(path, target, sizeof target - 1);
    struct stat file;

    if (length < 0)
        return cannot_copy(path, strerror(errno), error);
    target[length] = '\0';
    item.kind = HP__ITEM__KIND__LINK;
    item.target = target;
    item.target_identity = stat(path, &file) == 0 ? hp_file_identity(&file) : 0;
    hp_item_write(&pack->items, &item);
    return 0;
}

static int add(struct hp_pack *pack, const char *path, char *name, struct hp_error *error);

static int is_child(const struct dirent *entry)
{
    return strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
}

static int add_folder(struct hp_pack *pack, const char *path, Hp__Item *item, struct hp_error *error)
{
    struct dirent **children;
    int count = scandir(path, &children, is_child, alphasort), result = 0;

    if (count < 0)
        return cannot_copy(path, strerror(errno), error);
    item->kind = HP__ITEM__KIND__FOLDER;
    hp_item_write(&pack->items, item);
    for (int i = 0; i < count; i++) {
        char *child = hp_format("%s%s%s", path, *basename(path) ? "/" : "", children[i]->d_name);
        if (result == 0)
            result = add(pack, child, children[i]->d_name, error);
        free(child);
        free(children[i]);
    }
    free(children);
    add_end(pack);
    return result;
}

static int add(struct hp_pack *pack, const char *path, char *name, struct hp_error *error)
{
    Hp__Item item = HP__ITEM__INIT;
    struct stat file;

    if (++pack->item_count > MOST_ITEMS)
        return cannot_copy(path, "a copy takes at most 1,000,000 files and folders; send them in parts",
                           error);
    if (lstat(path, &file) < 0)
        return cannot_copy(path, strerror(errno), error);
    item.name = name;
    item.mode = file.st_mode & ALLPERMS;
    item.identity = hp_file_identity(&file);
    if (S_ISREG(file.st_mode))
        return add_file(pack, path, &file, &item, error);
    if (S_ISLNK(file.st_mode))
        return add_link(pack, path, item, error);
    if (S_ISDIR(file.st_mode))
        return add_folder(pack, path, &item, error);
    return cannot_copy(path, "it is not a file, a folder or a symbolic link", error);
}

/* What a source is called inside the destination. As in cp, "." stands for the destination itself. */
static char *name_of(const char *source)
{
    struct hp_strings parts = { 0 };

    hp_strings_split(&parts, source, "/");
    const char *last = parts.count > 0 ? parts.at[parts.count - 1] : ".";
    char *name = hp_strdup(strcmp(last, "..") == 0 ? "." : last);
    hp_strings_free(&parts);
    return name;
}

static int compare_names(const void *left, const void *right)
{
    return strcmp(left, right);
}

static int add_sources(struct hp_pack *pack, char *const *sources, size_t count, struct hp_error *error)
{
    void *names = NULL;
    int result = 0;

    for (size_t i = 0; i < count && result == 0; i++) {
        char *name = name_of(sources[i]);
        bool is_new = *(char **)hp_allocated(tsearch(name, &names, compare_names)) == name;
        result = is_new || strcmp(name, ".") == 0
                     ? add(pack, sources[i], name, error)
                     : cannot_copy(sources[i], "it would replace an earlier source of the same name", error);
        if (!is_new)
            free(name);
    }
    tdestroy(names, free);
    return result;
}

static int add_destination(struct hp_pack *pack, const char *path, size_t sources, struct hp_error *error)
{
    const char *in_home = strcmp(path, "~") == 0 ? "" : hp_after(path, "~/");
    Hp__Item item = HP__ITEM__INIT;
    struct timespec now;

    if (!*path || strlen(path) >= PATH_MAX)
        return hp_fail(error, HP__CODE__USAGE, "the destination is %s; \".\" is the home directory",
                       *path ? "longer than a path can be" : "empty");
    clock_gettime(CLOCK_REALTIME, &now);
    item.kind = HP__ITEM__KIND__DESTINATION;
    item.name = in_home ? hp_format("./%s", in_home) : hp_strdup(path);
    item.size = sources;
    item.identity = (uint64_t)(now.tv_sec * HP_SECOND + now.tv_nsec / 1000);
    hp_item_write(&pack->items, &item);
    free(item.name);
    return 0;
}

struct hp_pack *hp_pack_new(char *const *sources, size_t count, const char *destination,
                            struct hp_error *error)
{
    struct hp_pack *pack = hp_alloc(sizeof *pack);

    pack->fd = -1;
    if (add_destination(pack, destination, count, error) < 0 ||
        add_sources(pack, sources, count, error) < 0) {
        hp_pack_free(pack);
        return NULL;
    }
    add_end(pack);
    return pack;
}

void hp_pack_free(struct hp_pack *pack)
{
    if (!pack)
        return;
    for (size_t i = 0; i < pack->content_count; i++)
        free(pack->contents[i].path);
    free(pack->contents);
    hp_buffer_free(&pack->items);
    hp_close(&pack->fd);
    free(pack);
}

/* The index of the first content that ends after `offset`. */
static size_t find_content(const struct hp_pack *pack, uint64_t offset)
{
    size_t low = 0, high = pack->content_count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (pack->contents[middle].start + pack->contents[middle].size <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* These two read up to the end of their piece of the archive, and return how much that was. */

static ssize_t read_items(const struct hp_pack *pack, const struct content *next, uint64_t offset,
                          uint8_t *bytes, size_t most)
{
    size_t left = (next ? next->start : hp_pack_size(pack)) - offset;
    size_t end = next ? next->items_before : pack->items.length;

    memcpy(bytes, pack->items.bytes + end - left, HP_MIN(most, left));
    return (ssize_t)HP_MIN(most, left);
}

static ssize_t read_content(struct hp_pack *pack, const struct content *content, uint64_t offset,
                            uint8_t *bytes, size_t most, struct hp_error *error)
{
    uint64_t at = offset - content->start;
    struct stat file;

    if (pack->open != content) {
        hp_close(&pack->fd);
        pack->fd = open(content->path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
        pack->open = content;
    }
    ssize_t got = pack->fd < 0 ? -1 : pread(pack->fd, bytes, HP_MIN(most, content->size - at), (off_t)at);
    if (got < 0 || fstat(pack->fd, &file) < 0)
        return cannot_copy(content->path, strerror(errno), error);
    if ((uint64_t)file.st_size != content->size || file.st_mtim.tv_sec != content->modified.tv_sec ||
        file.st_mtim.tv_nsec != content->modified.tv_nsec)
        return cannot_copy(content->path, "it changed during the copy", error);
    return got > 0 ? got : cannot_copy(content->path, size_is_false, error);
}

int hp_pack_read(struct hp_pack *pack, uint64_t offset, uint8_t *bytes, size_t length, struct hp_error *error)
{
    for (size_t done = 0; done < length;) {
        uint64_t at = offset + done;
        size_t index = find_content(pack, at);
        const struct content *content = index < pack->content_count ? &pack->contents[index] : NULL;
        ssize_t got = content && at >= content->start
                          ? read_content(pack, content, at, bytes + done, length - done, error)
                          : read_items(pack, content, at, bytes + done, length - done);
        if (got < 0)
            return -1;
        done += (size_t)got;
    }
    return 0;
}
