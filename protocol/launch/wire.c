#include "protocol/launch/wire.h"

#include "protocol/base/memory.h"

enum { LARGEST_DATA = 4 << 20 }; /* Above the longest line that is kept whole. */

void hp_wire_add_message(struct hp_buffer *out, const Hp__Message *message)
{
    struct hp_frame frame = hp_message_frame(0, message);

    hp_frame_write(out, &frame, NULL);
}

void hp_wire_add_data(struct hp_buffer *out, enum hp_stream stream, uint64_t id, const void *bytes,
                      size_t length)
{
    struct hp_frame frame = { .type = HP_FRAME_DATA, .stream = stream, .id = id };

    for (size_t done = 0; done < length; done += frame.length) {
        frame.payload = (const uint8_t *)bytes + done;
        frame.length = HP_MIN(length - done, LARGEST_DATA);
        hp_frame_write(out, &frame, NULL);
    }
}

void hp_wire_add_mark(struct hp_buffer *out, enum hp_frame_type type, enum hp_stream stream, uint64_t id,
                      uint64_t offset)
{
    hp_frame_write(out, &(struct hp_frame){ .type = type, .stream = stream, .id = id, .offset = offset },
                   NULL);
}

int hp_wire_read(struct hp_buffer *in, hp_wire_reader *reader, void *context)
{
    struct hp_frame frame;
    struct hp_reader route;

    for (ssize_t size; (size = hp_frame_parse(in->bytes, in->length, &frame, &route)) != 0;) {
        Hp__Message *message = size > 0 ? hp_message_parse(&frame) : NULL;
        if (size < 0 || (!message && frame.type <= HP_FRAME_TRAILER)) {
            hp_buffer_free(in);
            return -1;
        }
        reader(context, &frame, message);
        hp_message_free(message);
        hp_buffer_drop(in, (size_t)size);
    }
    return 0;
}
