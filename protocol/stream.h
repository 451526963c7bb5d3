/* The two ends of a stream. Frames between them may be lost, but arrive in order: the sender keeps what is
 * unacknowledged and returns to it after a loss, and the receiver takes each byte once. All start zeroed. */
#pragma once

#include "protocol/frame.h"

/* How much stdin a call may have on its way. */
enum { HP_INPUT_WINDOW = 2 << 20 };

/* What has been written and is still needed. Several cursors can read one source. */
struct hp_source {
    struct hp_buffer kept;
    uint64_t first; /* The offset of kept's first byte. */
    bool ended;
};

struct hp_cursor {
    uint64_t sent, acked;
    bool end_sent;
};

uint64_t hp_source_length(const struct hp_source *source);
/* Fills in the type, offset and payload of the next frame to send, if there is one. */
bool hp_source_next(const struct hp_source *source, struct hp_cursor *cursor, struct hp_frame *frame);
void hp_source_trim(struct hp_source *source, uint64_t offset); /* Forgets what lies before. */

/* Both ignore an offset that the receiver cannot have reached. */
void hp_cursor_ack(struct hp_cursor *cursor, const struct hp_source *source, uint64_t offset);
void hp_cursor_rewind(struct hp_cursor *cursor, const struct hp_source *source, uint64_t offset);

struct hp_sink {
    uint64_t received, consumed, acked;
    bool ended;
};

/* Cuts a DATA or END frame down to what is new. Returns false if nothing is: the frame is a repeat, follows
 * a gap, or overruns the window. */
bool hp_sink_accept(struct hp_sink *sink, struct hp_frame *frame, size_t window);
/* Whether enough has been consumed to be worth an ACK, which then counts as sent. */
bool hp_sink_ack_due(struct hp_sink *sink, size_t window);

/* How much of each output stream one host of a call may have on its way. */
uint32_t hp_output_window(size_t hosts);
