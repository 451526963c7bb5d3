/* A launch's frames, which travel with no routes inside the streams of its call. */
#pragma once

#include "protocol/frame.h"

/* Tells a task its host's place in the call. */
#define HP_PLACE_VARIABLE "HPROXY_PLACE"
/* Tells `hproxy oob` the name of its task's socket, in the abstract namespace. */
#define HP_OOB_VARIABLE "HPROXY_OOB"

/* How much of rank 0's stdin may be on its way. It shares a stream with the barriers. */
enum { HP_RANK_INPUT_WINDOW = 256 << 10 };

void hp_wire_add_message(struct hp_buffer *out, const Hp__Message *message);
/* DATA frames, as many as it takes. */
void hp_wire_add_data(struct hp_buffer *out, enum hp_stream stream, uint64_t id, const void *bytes,
                      size_t length);
void hp_wire_add_mark(struct hp_buffer *out, enum hp_frame_type type, enum hp_stream stream, uint64_t id,
                      uint64_t offset);

/* Hands over each whole frame, and drops it. `message` is NULL for a frame of a stream. Returns -1, with
 * `in` emptied, at something that is no frame. */
typedef void hp_wire_reader(void *context, const struct hp_frame *frame, const Hp__Message *message);
int hp_wire_read(struct hp_buffer *in, hp_wire_reader *reader, void *context);
