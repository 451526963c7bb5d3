/* Rank 0's stdin. It has a window of its own, so that a rank that does not read holds up nothing else. */
#include "agent/launch/private.h"

static struct hp_channel pipe_to_rank;
static uint64_t received, acknowledged;
static bool ended;

static void on_progress(void *item)
{
    uint64_t consumed = received - pipe_to_rank.outbox.length;

    (void)item;
    if (pipe_to_rank.broken || (ended && consumed == received)) {
        hp_channel_close(&pipe_to_rank);
    } else if (consumed - acknowledged >= HP_RANK_INPUT_WINDOW / 4) {
        acknowledged = consumed;
        hp_wire_add_mark(hp_crew_outbox(), HP_FRAME_ACK, HP_STDIN, 0, consumed);
    }
}

void hp_input_open(int fd)
{
    hp_channel_open(&pipe_to_rank, -1, fd, on_progress, NULL);
}

void hp_input_take(const struct hp_frame *frame)
{
    if (!hp_channel_is_open(&pipe_to_rank))
        return;
    ended = frame->type == HP_FRAME_END;
    received += frame->length;
    hp_buffer_add(&pipe_to_rank.outbox, frame->payload, frame->length);
    hp_channel_flush(&pipe_to_rank);
    on_progress(NULL);
}
