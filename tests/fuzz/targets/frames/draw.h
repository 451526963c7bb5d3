/* Choices drawn from the input, which gives zeros once it has run out. */
#pragma once

#include "protocol/frame.h"

void draw_from(const char *input, size_t length);
bool can_draw(void);

size_t draw(size_t choices); /* At most 256. */
uint64_t draw_number(void);  /* Mostly a small one, or one at an edge. */
const uint8_t *draw_bytes(size_t *length);

/* Adds a packed message of that type. It is well formed, but holds whatever the wire can carry. */
void draw_message(struct hp_buffer *out, const ProtobufCMessageDescriptor *type);
