#include "proxy/display/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "proxy/fatal.h"

enum { ALL_TAILS = 8 << 20, LARGEST_BLOCK = 64 << 10, SMALLEST_BLOCK = 1 << 10 };

static size_t block_size = LARGEST_BLOCK;
static int file = -1;
static off_t file_size;
static struct hp_buffer free_offsets;

void hp_spools_expect(size_t count)
{
    block_size = HP_MAX(HP_MIN(ALL_TAILS / HP_MAX(count, 1), LARGEST_BLOCK), SMALLEST_BLOCK);
}

static const char *folder(void)
{
    const char *chosen = getenv("TMPDIR");

    return chosen && *chosen ? chosen : "/tmp";
}

static _Noreturn void fail(void)
{
    hp_fatal("cannot keep the output in %s: %s; set TMPDIR, or use --output-dir", folder(), strerror(errno));
}

static off_t take_offset(void)
{
    off_t offset = file_size;

    if (file < 0) {
        char *path = hp_format("%s/hproxy-output.XXXXXX", folder());
        if ((file = mkostemp(path, O_CLOEXEC)) < 0 || unlink(path) < 0)
            fail();
        free(path);
    }
    if (free_offsets.length == 0) {
        file_size += (off_t)block_size;
    } else {
        memcpy(&offset, free_offsets.bytes, sizeof offset);
        hp_buffer_drop(&free_offsets, sizeof offset);
    }
    return offset;
}

void hp_spool_add(struct hp_spool *spool, const uint8_t *bytes, size_t length)
{
    for (size_t part; length > 0; bytes += part, length -= part) {
        part = HP_MIN(length, block_size - spool->tail.length);
        hp_buffer_add(&spool->tail, bytes, part);
        if (spool->tail.length < block_size)
            break;
        off_t offset = take_offset();
        errno = ENOSPC;
        if (pwrite(file, spool->tail.bytes, block_size, offset) != (ssize_t)block_size)
            fail();
        hp_buffer_add(&spool->offsets, &offset, sizeof offset);
        hp_buffer_drop(&spool->tail, block_size);
    }
}

bool hp_spool_is_empty(const struct hp_spool *spool)
{
    return spool->offsets.length == 0 && spool->tail.length == 0;
}

bool hp_spool_read(const struct hp_spool *spool, size_t index, struct hp_buffer *into)
{
    size_t full_blocks = spool->offsets.length / sizeof(off_t);
    off_t offset;

    if (index >= full_blocks) {
        hp_buffer_add(into, spool->tail.bytes, index == full_blocks ? spool->tail.length : 0);
        return index == full_blocks;
    }
    memcpy(&offset, spool->offsets.bytes + index * sizeof offset, sizeof offset);
    if (pread(file, hp_buffer_reserve(into, block_size), block_size, offset) != (ssize_t)block_size)
        fail();
    into->length += block_size;
    return true;
}

int hp_spool_compare(const struct hp_spool *a, const struct hp_spool *b)
{
    struct hp_buffer of_a = { 0 }, of_b = { 0 };
    int order = HP_ORDER(a->offsets.length, b->offsets.length);

    if (order == 0)
        order = HP_ORDER(a->tail.length, b->tail.length);
    for (size_t i = 0; order == 0 && hp_spool_read(a, i, &of_a) && hp_spool_read(b, i, &of_b); i++) {
        order = of_a.length > 0 ? memcmp(of_a.bytes, of_b.bytes, of_a.length) : 0;
        of_a.length = of_b.length = 0;
    }
    hp_buffer_free(&of_a);
    hp_buffer_free(&of_b);
    return order;
}

void hp_spool_clear(struct hp_spool *spool)
{
    hp_buffer_add(&free_offsets, spool->offsets.bytes, spool->offsets.length);
    hp_buffer_free(&spool->offsets);
    hp_buffer_free(&spool->tail);
}
