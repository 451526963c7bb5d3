#include "protocol/base/buffer.h"

#include <assert.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "protocol/base/memory.h"

uint8_t *hp_buffer_reserve(struct hp_buffer *buffer, size_t length)
{
    size_t dropped = buffer->block ? (size_t)(buffer->bytes - buffer->block) : 0;

    if (buffer->block && dropped + buffer->length + length <= buffer->capacity)
        return buffer->bytes + buffer->length;

    /* Growing while much is queued keeps the bytes moved well below the bytes that pass. */
    size_t wanted = HP_MAX(3 * buffer->length + length, 256);
    if (!buffer->block || wanted > buffer->capacity) {
        buffer->capacity = HP_MAX(wanted, buffer->capacity + buffer->capacity / 2);
        buffer->block = hp_realloc(buffer->block, buffer->capacity);
    }
    if (dropped > 0)
        memmove(buffer->block, buffer->block + dropped, buffer->length);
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
