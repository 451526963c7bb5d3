#include "protocol/base/buffer.h"

#include <assert.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "protocol/base/memory.h"

enum { LARGE = 64 << 10, CACHE_LINE = 64 };

/* malloc puts a large block 16 bytes past the start of a page. On AMD's Zen 3 and 4, the kernel fills such a
 * block from a pipe or file five times more slowly. */
static uint8_t *block_new(size_t size)
{
    void *block = NULL;

    return hp_allocated(posix_memalign(&block, size >= LARGE ? CACHE_LINE : sizeof block, size) ? NULL
                                                                                                : block);
}

uint8_t *hp_buffer_reserve(struct hp_buffer *buffer, size_t length)
{
    uint8_t *old_block = buffer->block;
    size_t dropped = buffer->block ? (size_t)(buffer->bytes - buffer->block) : 0;

    if (buffer->block && dropped + buffer->length + length <= buffer->capacity)
        return buffer->bytes + buffer->length;

    /* Growing while much is queued keeps the bytes moved well below the bytes that pass. */
    size_t wanted = HP_MAX(3 * buffer->length + length, 256);
    if (!buffer->block || wanted > buffer->capacity) {
        buffer->capacity = HP_MAX(wanted, buffer->capacity + buffer->capacity / 2);
        buffer->block = block_new(buffer->capacity);
    }
    if (buffer->length > 0)
        memmove(buffer->block, buffer->bytes, buffer->length);
    if (old_block != buffer->block)
        free(old_block);
    buffer->bytes = buffer->block;
    return buffer->bytes + buffer->length;
}

void hp_buffer_add(struct hp_buffer *buffer, const void *bytes, size_t length)
{
    if (length == 0)
        return;
    memcpy(hp_buffer_reserve(buffer, length), bytes, length);
    buffer->length += length;
}

void hp_buffer_add_text(struct hp_buffer *buffer, const char *text)
{
    hp_buffer_add(buffer, text, strlen(text));
}

void hp_buffer_add_format(struct hp_buffer *buffer, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    char *text = hp_vformat(format, arguments);
    va_end(arguments);
    hp_buffer_add_text(buffer, text);
    free(text);
}

void hp_buffer_drop(struct hp_buffer *buffer, size_t length)
{
    assert(length <= buffer->length);
    buffer->length -= length;
    buffer->bytes = buffer->length > 0 ? buffer->bytes + length : buffer->block;
}

char *hp_buffer_text(struct hp_buffer *buffer)
{
    *hp_buffer_reserve(buffer, 1) = '\0';
    return (char *)buffer->bytes;
}

void hp_buffer_shrink(struct hp_buffer *buffer)
{
    if (buffer->length == 0)
        hp_buffer_free(buffer);
}

void hp_buffer_free(struct hp_buffer *buffer)
{
    free(buffer->block);
    *buffer = (struct hp_buffer){ 0 };
}
