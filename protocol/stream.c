#include "protocol/stream.h"

#include "protocol/base/memory.h"

enum { CALL_BUDGET = 8 << 20, LARGEST_WINDOW = 2 << 20, SMALLEST_WINDOW = 4 << 10 };

uint64_t hp_source_length(const struct hp_source *source)
{
    return source->first + source->kept.length;
}

bool hp_source_next(const struct hp_source *source, struct hp_cursor *cursor, struct hp_frame *frame)
{
    size_t unsent = hp_source_length(source) - cursor->sent;

    if (unsent == 0 && (!source->ended || cursor->end_sent))
        return false;
    frame->type = unsent > 0 ? HP_FRAME_DATA : HP_FRAME_END;
    frame->offset = cursor->sent;
    frame->payload = unsent > 0 ? source->kept.bytes + (cursor->sent - source->first) : NULL;
    frame->length = HP_MIN(unsent, HP_CHUNK);
    cursor->sent += frame->length;
    cursor->end_sent = unsent == 0;
    return true;
}

void hp_source_trim(struct hp_source *source, uint64_t offset)
{
    hp_buffer_drop(&source->kept, offset - source->first);
    source->first = offset;
}

void hp_cursor_ack(struct hp_cursor *cursor, const struct hp_source *source, uint64_t offset)
{
    if (offset <= cursor->acked || offset > hp_source_length(source))
        return;
    cursor->acked = offset;
    cursor->sent = HP_MAX(cursor->sent, offset);
}

void hp_cursor_rewind(struct hp_cursor *cursor, const struct hp_source *source, uint64_t offset)
{
    if (offset > hp_source_length(source))
        return;
    cursor->sent = HP_MAX(offset, cursor->acked);
    cursor->end_sent = false;
}

bool hp_sink_accept(struct hp_sink *sink, struct hp_frame *frame, size_t window)
{
    uint64_t end = frame->offset + frame->length;

    if (sink->ended || frame->offset > sink->received)
        return false;
    if (frame->type == HP_FRAME_END) {
        sink->ended = frame->offset == sink->received;
        frame->length = 0;
        return sink->ended;
    }
    if (end <= sink->received || end - sink->consumed > window)
        return false;
    frame->payload += sink->received - frame->offset;
    frame->length = end - sink->received;
    frame->offset = sink->received;
    sink->received = end;
    return true;
}

bool hp_sink_ack_due(struct hp_sink *sink, size_t window)
{
    if (sink->consumed - sink->acked < window / 4)
        return false;
    sink->acked = sink->consumed;
    return true;
}

uint32_t hp_output_window(size_t hosts)
{
    size_t share = CALL_BUDGET / HP_MAX(hosts, 1);

    return (uint32_t)HP_MAX(HP_MIN(share, LARGEST_WINDOW), SMALLEST_WINDOW);
}
