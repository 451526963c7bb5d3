/* What travels on a link or the local socket. Numbers are big-endian.
 *
 *     u32 payload length | u32 route length | u8 type | u8 stream | u64 id | u64 offset | payload | route
 *
 * A route is one path or more, each a u8 depth and that many u32 downlink ids, the nearest first. Going down
 * the tree, the paths say where the frame is to go; going up, where it came from. A frame with several
 * paths stands for that many equal frames. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "protocol/base/buffer.h"
#include "protocol/hproxy.pb-c.h"

#define HP_WIRE_VERSION 3

enum {
    HP_FRAME_HEADER = 26,
    HP_MAX_PAYLOAD = 64 << 20,
    HP_MAX_ROUTE = 1 << 20,
    HP_MAX_DEPTH = 64,
    HP_CHUNK = 128 << 10, /* The most stream data that we put in one frame. */
};

enum hp_frame_type {
    HP_FRAME_MESSAGE,
    HP_FRAME_TRAILER, /* A message that must not overtake stream data. */
    HP_FRAME_DATA,
    HP_FRAME_END,  /* From the sender: the stream ends at `offset`. From the receiver: send no more. */
    HP_FRAME_ACK,  /* All before `offset` has been consumed. */
    HP_FRAME_BEAT, /* Stays on its link. Going down, `offset` is how long the origin has been out of reach. */
};

enum hp_stream { HP_STDOUT, HP_STDERR, HP_STDIN, HP_CONTROL };
enum { HP_OUTPUTS = 2 };

/* Each byte of the control stream is a signal's number, or one of these. */
enum { HP_CONTROL_STOP = 128, HP_CONTROL_CLOSE_STDOUT, HP_CONTROL_CLOSE_STDERR };
bool hp_control_ends_command(uint8_t order); /* STOP, or a signal that asks for the same. */

struct hp_frame {
    enum hp_frame_type type;
    enum hp_stream stream;
    uint64_t id, offset;
    const uint8_t *payload;
    size_t length;
};

struct hp_path {
    size_t depth;
    uint32_t hops[HP_MAX_DEPTH];
};

struct hp_reader {
    const uint8_t *at;
    size_t left;
    bool bad;
};

/* Returns the size of the first frame in `bytes`, 0 if it is not all there yet, or -1 if it is no frame.
 * The frame and its route point into `bytes`. */
ssize_t hp_frame_parse(const uint8_t *bytes, size_t length, struct hp_frame *frame, struct hp_reader *route);
bool hp_route_next(struct hp_reader *route, struct hp_path *path);

/* Appends a frame. A NULL path is the empty one. */
void hp_frame_write(struct hp_buffer *out, const struct hp_frame *frame, const struct hp_path *path);
/* If the last `size` bytes of `out` hold an equal frame, adds the path to that one. */
bool hp_frame_merge(struct hp_buffer *out, size_t size, const struct hp_frame *frame,
                    const struct hp_path *path);
bool hp_frame_is_bulk(const struct hp_frame *frame); /* Whether others may overtake it. */

/* HP_MESSAGE(START, start, &start) wraps a body for sending; HP_BARE(FORGET, forget) needs none. */
#define HP_MESSAGE(KIND, field, body)                                           \
    (&(Hp__Message){ .base = PROTOBUF_C_MESSAGE_INIT(&hp__message__descriptor), \
                     .body_case = HP__MESSAGE__BODY_##KIND,                     \
                     .field = (body) })
#define HP_BARE(KIND, field) HP_MESSAGE(KIND, field, &(Hp__Empty)HP__EMPTY__INIT)

/* Of any type: a frame with its packed bytes. Those last until the next message is packed or copied. */
struct hp_frame hp_message_pack(const void *message);
/* A frame that holds the message, valid as long. */
struct hp_frame hp_message_frame(uint64_t id, const Hp__Message *message);
/* NULL if the frame holds no message. The caller frees the result. */
Hp__Message *hp_message_parse(const struct hp_frame *frame);
/* Of any type, from another host: its times are cut to a thousand years, so that no sum overflows. */
void *hp_message_unpack(const ProtobufCMessageDescriptor *type, const uint8_t *bytes, size_t length);
void *hp_message_copy(const void *message); /* Of any type. */
void hp_message_free(void *message);        /* Of any type. Accepts NULL. */
