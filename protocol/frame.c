#include "protocol/frame.h"

#include <signal.h>
#include <string.h>

#include "protocol/base/memory.h"

static const uint8_t *take(struct hp_reader *reader, size_t length)
{
    if (reader->bad || length > reader->left) {
        reader->bad = true;
        return NULL;
    }
    reader->at += length;
    reader->left -= length;
    return reader->at - length;
}

static uint64_t read_number(struct hp_reader *reader, size_t width)
{
    const uint8_t *bytes = take(reader, width);
    uint64_t number = 0;

    for (size_t i = 0; bytes && i < width; i++)
        number = number << 8 | bytes[i];
    return number;
}

static uint8_t *put_number(uint8_t *at, uint64_t number, size_t width)
{
    for (size_t i = width; i-- > 0; number >>= 8)
        at[i] = (uint8_t)number;
    return at + width;
}

static size_t write_path(struct hp_buffer *out, const struct hp_path *path)
{
    size_t depth = path ? path->depth : 0, size = 1 + 4 * depth;
    uint8_t *at = put_number(hp_buffer_reserve(out, size), depth, 1);

    for (size_t i = 0; i < depth; i++)
        at = put_number(at, path->hops[i], 4);
    out->length += size;
    return size;
}

bool hp_route_next(struct hp_reader *route, struct hp_path *path)
{
    if (route->left == 0)
        return false;
    path->depth = read_number(route, 1);
    route->bad |= path->depth > HP_MAX_DEPTH;
    for (size_t i = 0; i < path->depth && !route->bad; i++)
        path->hops[i] = (uint32_t)read_number(route, 4);
    return !route->bad;
}

ssize_t hp_frame_parse(const uint8_t *bytes, size_t length, struct hp_frame *frame, struct hp_reader *route)
{
    struct hp_reader reader = { .at = bytes, .left = length };

    frame->length = read_number(&reader, 4);
    size_t route_length = read_number(&reader, 4);
    uint64_t type = read_number(&reader, 1);
    uint64_t stream = read_number(&reader, 1);
    frame->id = read_number(&reader, 8);
    frame->offset = read_number(&reader, 8);
    if (frame->length > HP_MAX_PAYLOAD || route_length > HP_MAX_ROUTE || type > HP_FRAME_BEAT ||
        stream > HP_CONTROL || frame->offset > INT64_MAX / 2)
        return -1;

    frame->type = (enum hp_frame_type)type;
    frame->stream = (enum hp_stream)stream;
    frame->payload = take(&reader, frame->length);
    *route = (struct hp_reader){ .at = take(&reader, route_length), .left = route_length };
    return reader.bad ? 0 : (ssize_t)(length - reader.left);
}

void hp_frame_write(struct hp_buffer *out, const struct hp_frame *frame, const struct hp_path *path)
{
    size_t route_length = 1 + (path ? 4 * path->depth : 0);
    uint8_t *at = hp_buffer_reserve(out, HP_FRAME_HEADER + frame->length + route_length);

    at = put_number(at, frame->length, 4);
    at = put_number(at, route_length, 4);
    at = put_number(at, frame->type, 1);
    at = put_number(at, frame->stream, 1);
    at = put_number(at, frame->id, 8);
    put_number(at, frame->offset, 8);
    out->length += HP_FRAME_HEADER;
    hp_buffer_add(out, frame->payload, frame->length);
    write_path(out, path);
}

static bool equal(const struct hp_frame *a, const struct hp_frame *b)
{
    return a->type == b->type && a->stream == b->stream && a->id == b->id && a->offset == b->offset &&
           a->length == b->length && (a->length == 0 || memcmp(a->payload, b->payload, a->length) == 0);
}

bool hp_frame_merge(struct hp_buffer *out, size_t size, const struct hp_frame *frame,
                    const struct hp_path *path)
{
    struct hp_frame last;
    struct hp_reader route;
    size_t start = out->length - size;

    if (size == 0 || hp_frame_parse(out->bytes + start, size, &last, &route) <= 0 || !equal(&last, frame) ||
        route.left > HP_MAX_ROUTE - sizeof *path)
        return false;
    size_t route_length = route.left + write_path(out, path);
    put_number(out->bytes + start + 4, route_length, 4);
    return true;
}

bool hp_frame_is_bulk(const struct hp_frame *frame)
{
    bool in_stream = frame->type == HP_FRAME_DATA || frame->type == HP_FRAME_END;
    return frame->type == HP_FRAME_TRAILER || (in_stream && frame->stream != HP_CONTROL);
}

bool hp_control_ends_command(uint8_t order)
{
    return order == HP_CONTROL_STOP || order == SIGTERM || order == SIGINT || order == SIGHUP ||
           order == SIGQUIT;
}

struct hp_frame hp_message_pack(const void *message)
{
    static struct hp_buffer scratch;
    size_t size = protobuf_c_message_get_packed_size(message);

    if (scratch.capacity > HP_CHUNK && size < HP_CHUNK)
        hp_buffer_free(&scratch);
    uint8_t *bytes = hp_buffer_reserve(&scratch, size);
    return (struct hp_frame){ .payload = bytes, .length = protobuf_c_message_pack(message, bytes) };
}

struct hp_frame hp_message_frame(uint64_t id, const Hp__Message *message)
{
    struct hp_frame frame = hp_message_pack(message);

    frame.id = id;
    return frame;
}

/* Each signed 64-bit field is a time. */
static void clamp_times(ProtobufCMessage *message)
{
    const int64_t longest = INT64_MAX >> 8;

    for (unsigned i = 0; i < message->descriptor->n_fields; i++) {
        const ProtobufCFieldDescriptor *field = &message->descriptor->fields[i];
        void *values = (char *)message + field->offset;
        const void *quantifier = (char *)message + field->quantifier_offset;
        size_t count = 1;
        if (field->label == PROTOBUF_C_LABEL_REPEATED) {
            values = *(void **)values;
            count = *(const size_t *)quantifier;
        } else if (field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF) {
            count = *(const uint32_t *)quantifier == field->id;
        }
        for (int64_t *time = values; field->type == PROTOBUF_C_TYPE_INT64 && count > 0; count--, time++)
            *time = HP_MAX(-longest, HP_MIN(*time, longest));
        for (ProtobufCMessage **part = values; field->type == PROTOBUF_C_TYPE_MESSAGE && count > 0;
             count--, part++)
            if (*part)
                clamp_times(*part);
    }
}

void *hp_message_unpack(const ProtobufCMessageDescriptor *type, const uint8_t *bytes, size_t length)
{
    ProtobufCMessage *message = protobuf_c_message_unpack(type, NULL, length, bytes);

    if (message)
        clamp_times(message);
    return message;
}

Hp__Message *hp_message_parse(const struct hp_frame *frame)
{
    if (frame->type != HP_FRAME_MESSAGE && frame->type != HP_FRAME_TRAILER)
        return NULL;
    return hp_message_unpack(&hp__message__descriptor, frame->payload, frame->length);
}

void *hp_message_copy(const void *message)
{
    const ProtobufCMessage *original = message;
    struct hp_frame packed = hp_message_pack(original);

    return hp_allocated(protobuf_c_message_unpack(original->descriptor, NULL, packed.length, packed.payload));
}

void hp_message_free(void *message)
{
    if (message)
        protobuf_c_message_free_unpacked(message, NULL);
}
