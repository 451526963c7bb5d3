#include "system/copy/pack.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "system/copy/archive.h"
#include "system/copy/identity.h"
#include "system/copy/listing.h"
#include "system/os.h"

/* The archive is `preface`, the manifest, and then the items with the extents put in between. */
struct hp_pack {
    struct hp_buffer preface;
    struct hp_listing listing;
    const char *open_path;
    int fd;
};

struct hp_pack *hp_pack_new(char *const *sources, size_t count, struct hp_error *error)
{
    struct hp_pack *pack = hp_alloc(sizeof *pack);

    pack->fd = -1;
    if (hp_listing_make(&pack->listing, sources, count, error) == 0)
        return pack;
    hp_pack_free(pack);
    return NULL;
}

void hp_pack_free(struct hp_pack *pack)
{
    if (!pack)
        return;
    hp_buffer_free(&pack->preface);
    hp_listing_free(&pack->listing);
    hp_close(&pack->fd);
    free(pack);
}

bool hp_pack_is_one_directory(const struct hp_pack *pack)
{
    return pack->listing.is_one_directory;
}

uint64_t hp_pack_version(const struct hp_pack *pack)
{
    return pack->listing.version;
}

void hp_pack_prepend(struct hp_pack *pack, const void *message)
{
    hp_archive_add(&pack->preface, message);
}

uint64_t hp_pack_size(const struct hp_pack *pack)
{
    const struct hp_listing *listing = &pack->listing;

    return pack->preface.length + listing->manifest.length + listing->items.length + listing->content_size;
}

static uint64_t start_of(const struct hp_extent *extent)
{
    return extent->items_before + extent->content_before;
}

/* The first extent that ends after `offset`, which counts from the first item; or NULL. */
static const struct hp_extent *find_extent(const struct hp_listing *listing, uint64_t offset)
{
    size_t low = 0, high = listing->extent_count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (start_of(&listing->extents[middle]) + listing->extents[middle].length <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low < listing->extent_count ? &listing->extents[low] : NULL;
}

/* The next three read up to the end of one piece of the archive, and return how much that was. */

static ssize_t read_memory(const uint8_t *from, size_t left, uint8_t *bytes, size_t most)
{
    memcpy(bytes, from, HP_MIN(most, left));
    return (ssize_t)HP_MIN(most, left);
}

static ssize_t read_extent(struct hp_pack *pack, const struct hp_extent *extent, uint64_t at, uint8_t *bytes,
                           size_t most, struct hp_error *error)
{
    struct statx file;

    if (pack->open_path != extent->path) {
        hp_close(&pack->fd);
        if ((pack->fd = open(extent->path, O_RDONLY | O_NONBLOCK | O_CLOEXEC)) < 0)
            return hp_cannot_copy(extent->path, errno == ENOENT ? HP_SOURCE_CHANGED : strerror(errno), error);
        pack->open_path = extent->path;
    }
    ssize_t got = pread(pack->fd, bytes, HP_MIN(most, extent->length - at), (off_t)(extent->offset + at));
    if (got < 0 || statx(pack->fd, "", AT_EMPTY_PATH, STATX_BASIC_STATS, &file) < 0)
        return hp_cannot_copy(extent->path, strerror(errno), error);
    if (hp_stamp_of(&file) != extent->stamp)
        return hp_cannot_copy(extent->path, HP_SOURCE_CHANGED, error);
    return got > 0 ? got : hp_cannot_copy(extent->path, HP_SIZE_IS_FALSE, error);
}

static ssize_t read_piece(struct hp_pack *pack, uint64_t offset, uint8_t *bytes, size_t most,
                          struct hp_error *error)
{
    const struct hp_listing *listing = &pack->listing;
    const struct hp_buffer *heads[] = { &pack->preface, &listing->manifest };

    for (size_t i = 0; i < HP_COUNT(heads); offset -= heads[i++]->length)
        if (offset < heads[i]->length)
            return read_memory(heads[i]->bytes + offset, heads[i]->length - offset, bytes, most);

    const struct hp_extent *next = find_extent(listing, offset);
    if (next && offset >= start_of(next))
        return read_extent(pack, next, offset - start_of(next), bytes, most, error);
    size_t from = offset - (next ? next->content_before : listing->content_size);
    size_t to = next ? next->items_before : listing->items.length;
    return read_memory(listing->items.bytes + from, to - from, bytes, most);
}

int hp_pack_read(struct hp_pack *pack, uint64_t offset, uint8_t *bytes, size_t length, struct hp_error *error)
{
    for (size_t done = 0; done < length;) {
        ssize_t got = read_piece(pack, offset + done, bytes + done, length - done, error);
        if (got < 0)
            return -1;
        done += (size_t)got;
    }
    return 0;
}
