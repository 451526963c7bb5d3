/* A queue of bytes in one piece. Starts zeroed. Adding to it moves the contents. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "protocol/base/memory.h"

struct hp_buffer {
    uint8_t *bytes; /* The first one still queued. */
    size_t length;
    uint8_t *block;
    size_t capacity;
};

/* Returns room for `length` more bytes. Add those that were written to buffer->length. */
uint8_t *hp_buffer_reserve(struct hp_buffer *buffer, size_t length);
void hp_buffer_add(struct hp_buffer *buffer, const void *bytes, size_t length);
void hp_buffer_add_text(struct hp_buffer *buffer, const char *text);
HP_PRINTF(2) void hp_buffer_add_format(struct hp_buffer *buffer, const char *format, ...);
void hp_buffer_drop(struct hp_buffer *buffer, size_t length);

/* The contents as a string, valid until the next change. */
char *hp_buffer_text(struct hp_buffer *buffer);

void hp_buffer_shrink(struct hp_buffer *buffer); /* Gives back the memory of an empty buffer. */
void hp_buffer_free(struct hp_buffer *buffer);   /* Leaves it empty and usable. */
