#include "protocol/stream.h"
#include "tests/unit/unit.h"

enum { WINDOW = 400, TOTAL = 20000 };

static void write_some(struct hp_source *source, unsigned *seed)
{
    size_t room = HP_MIN(WINDOW - source->kept.length, TOTAL - hp_source_length(source));

    for (size_t left = random_below(seed, room + 1); left > 0; left--)
        hp_buffer_add(&source->kept, &(uint8_t){ byte_at(hp_source_length(source)) }, 1);
    source->ended = hp_source_length(source) == TOTAL;
}

static void receive(struct hp_sink *sink, struct hp_frame *frame)
{
    if (!hp_sink_accept(sink, frame, WINDOW))
        return;
    for (size_t i = 0; i < frame->length; i++)
        assert_int_equal(frame->payload[i], byte_at(sink->consumed++));
}

TEST(a_stream_arrives_whole_and_once_under_loss)
{
    for (unsigned first_seed = 1; first_seed <= 50; first_seed++) {
        struct hp_source source = { 0 };
        struct hp_cursor cursor = { 0 };
        struct hp_sink sink = { 0 };
        struct hp_frame frame = { 0 };
        unsigned seed = first_seed;

        for (int step = 0; step < TOTAL && !sink.ended; step++) {
            write_some(&source, &seed);
            if (hp_source_next(&source, &cursor, &frame) && random_below(&seed, 4) > 0)
                receive(&sink, &frame);
            if (hp_sink_ack_due(&sink, WINDOW) && random_below(&seed, 4) > 0)
                hp_cursor_ack(&cursor, &source, sink.acked);
            if (random_below(&seed, 8) == 0) { /* A Sync, which may be stale. */
                sink.acked = 0;
                hp_cursor_rewind(&cursor, &source, random_below(&seed, 2) ? sink.received : 0);
            }
            hp_source_trim(&source, cursor.acked);
        }
        if (!sink.ended || sink.consumed != TOTAL)
            fail_msg("seed %u: %zu bytes arrived", first_seed, (size_t)sink.consumed);
        hp_buffer_free(&source.kept);
    }
}

TEST(a_sink_takes_only_what_comes_next_and_fits)
{
    static const uint8_t bytes[WINDOW];
    static const struct {
        const char *name;
        enum hp_frame_type type;
        bool accepted;
        size_t offset, length, received;
    } rows[] = {
        { "next", HP_FRAME_DATA, true, 10, 5, 15 },
        { "overlap", HP_FRAME_DATA, true, 8, 5, 13 },
        { "repeat", HP_FRAME_DATA, false, 5, 5, 10 },
        { "gap", HP_FRAME_DATA, false, 11, 5, 10 },
        { "fills the window", HP_FRAME_DATA, true, 10, WINDOW - 10, WINDOW },
        { "overruns it", HP_FRAME_DATA, false, 10, WINDOW - 9, 10 },
        { "end", HP_FRAME_END, true, 10, 0, 10 },
        { "early end", HP_FRAME_END, false, 9, 0, 10 },
        { "end after a gap", HP_FRAME_END, false, 11, 0, 10 },
    };

    for (size_t i = 0; i < HP_COUNT(rows); i++) {
        struct hp_sink sink = { .received = 10 };
        struct hp_frame frame = { rows[i].type, HP_STDOUT, 0, rows[i].offset, bytes, rows[i].length };
        if (hp_sink_accept(&sink, &frame, WINDOW) != rows[i].accepted || sink.received != rows[i].received)
            fail_msg("%s: misjudged", rows[i].name);
    }
}

TEST(a_cursor_ignores_offsets_that_were_never_written)
{
    const struct hp_source source = { .first = 10 };
    struct hp_cursor cursor = { .sent = 10, .acked = 10 };

    hp_cursor_ack(&cursor, &source, 11);
    hp_cursor_rewind(&cursor, &source, 11);
    assert_true(cursor.sent == 10 && cursor.acked == 10);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_stream_arrives_whole_and_once_under_loss),
        cmocka_unit_test(a_sink_takes_only_what_comes_next_and_fits),
        cmocka_unit_test(a_cursor_ignores_offsets_that_were_never_written),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
