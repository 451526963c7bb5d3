#include "protocol/frame.h"
#include "tests/unit/unit.h"

static const struct hp_frame sample = { HP_FRAME_DATA, HP_STDERR, 0x0102, 0x0304, (const uint8_t *)"hi", 2 };
static const struct hp_path sample_path = { 1, { 0x0506 } };
static const uint8_t sample_bytes[] = "\0\0\0\2"
                                      "\0\0\0\5"
                                      "\2\1"
                                      "\0\0\0\0\0\0\1\2"
                                      "\0\0\0\0\0\0\3\4"
                                      "hi"
                                      "\1\0\0\5\6";
enum { SAMPLE_SIZE = sizeof sample_bytes - 1 };

TEST(a_frame_has_the_documented_layout)
{
    struct hp_buffer out = { 0 };
    struct hp_frame frame;
    struct hp_reader route;
    struct hp_path path;

    hp_frame_write(&out, &sample, &sample_path);
    assert_int_equal(out.length, SAMPLE_SIZE);
    assert_memory_equal(out.bytes, sample_bytes, SAMPLE_SIZE);
    hp_buffer_free(&out);

    assert_int_equal(hp_frame_parse(sample_bytes, SAMPLE_SIZE, &frame, &route), SAMPLE_SIZE);
    assert_true(frame.type == sample.type && frame.stream == sample.stream);
    assert_true(frame.id == sample.id && frame.offset == sample.offset && frame.length == sample.length);
    assert_memory_equal(frame.payload, sample.payload, sample.length);
    assert_true(hp_route_next(&route, &path) && path.depth == 1 && path.hops[0] == sample_path.hops[0]);
    assert_false(hp_route_next(&route, &path) || route.bad);
}

TEST(part_of_a_frame_asks_for_more)
{
    struct hp_frame frame;
    struct hp_reader route;

    for (size_t length = 0; length < SAMPLE_SIZE; length++)
        assert_int_equal(hp_frame_parse(sample_bytes, length, &frame, &route), 0);
}

TEST(a_bad_header_is_refused_before_its_body_comes)
{
    static const struct {
        const char *name;
        size_t at;
        uint8_t byte;
    } rows[] = {
        { "huge payload", 0, 5 },
        { "huge route", 5, 0x11 },
        { "unknown type", 8, HP_FRAME_BEAT + 1 },
        { "unknown stream", 9, HP_CONTROL + 1 },
        { "offset that could overflow", 18, 0x40 },
    };

    for (size_t i = 0; i < HP_COUNT(rows); i++) {
        uint8_t header[HP_FRAME_HEADER];
        memcpy(header, sample_bytes, sizeof header);
        header[rows[i].at] = rows[i].byte;
        if (hp_frame_parse(header, sizeof header, &(struct hp_frame){ 0 }, &(struct hp_reader){ 0 }) != -1)
            fail_msg("%s: not refused", rows[i].name);
    }
}

TEST(a_path_is_whole_and_of_bounded_depth)
{
    static const struct {
        uint8_t depth, hops;
        bool good;
    } rows[] = { { 0, 0, true },
                 { 2, 1, false },
                 { HP_MAX_DEPTH, HP_MAX_DEPTH, true },
                 { HP_MAX_DEPTH + 1, HP_MAX_DEPTH + 1, false } };

    for (size_t i = 0; i < HP_COUNT(rows); i++) {
        uint8_t bytes[1 + 4 * (HP_MAX_DEPTH + 1)] = { rows[i].depth };
        struct hp_reader route = { .at = bytes, .left = 1 + 4U * rows[i].hops };
        if (hp_route_next(&route, &(struct hp_path){ 0 }) != rows[i].good || route.bad == rows[i].good)
            fail_msg("depth %d with %d hops: misjudged", rows[i].depth, rows[i].hops);
    }
}

TEST(only_equal_frames_merge)
{
    struct hp_frame others[] = { sample, sample, sample, sample, sample, sample };
    struct hp_buffer out = { 0 };

    others[0].type = HP_FRAME_END;
    others[1].stream = HP_STDOUT;
    others[2].id++;
    others[3].offset++;
    others[4].length--;
    others[5].payload = (const uint8_t *)"ho";
    hp_frame_write(&out, &sample, NULL);
    for (size_t i = 0; i < HP_COUNT(others); i++)
        if (hp_frame_merge(&out, out.length, &others[i], NULL))
            fail_msg("frame %zu merged", i);
    hp_buffer_free(&out);
}

TEST(a_frame_takes_paths_until_its_route_is_full)
{
    struct hp_buffer out = { 0 };
    struct hp_path path = { .depth = 1 };
    struct hp_frame frame;
    struct hp_reader route;
    uint32_t count = 0;

    hp_frame_write(&out, &sample, &path);
    do
        path.hops[0] = ++count;
    while (hp_frame_merge(&out, out.length, &sample, &path));
    assert_in_range(count, HP_MAX_ROUTE / 6, HP_MAX_ROUTE / 5);
    assert_int_equal(hp_frame_parse(out.bytes, out.length, &frame, &route), out.length);
    for (uint32_t i = 0; i < count; i++)
        assert_true(hp_route_next(&route, &path) && path.hops[0] == i);
    assert_int_equal(route.left, 0);
    hp_buffer_free(&out);
}

TEST(a_peers_times_are_cut_to_what_can_be_added)
{
    Hp__Summary summary = HP__SUMMARY__INIT;
    Hp__Event event = HP__EVENT__INIT;
    Hp__Trace trace = HP__TRACE__INIT;

    summary.phases = (int64_t[]){ -7, INT64_MAX };
    summary.n_phases = 2;
    event.summary = &summary;
    event.time = INT64_MIN;
    event.launch = UINT64_MAX;
    trace.events = (Hp__Event *[]){ &event };
    trace.n_events = 1;
    struct hp_frame frame = hp_message_frame(0, HP_MESSAGE(TRACE, trace, &trace));
    Hp__Message *message = hp_message_parse(&frame);
    const Hp__Event *got = message->trace->events[0];
    assert_int_equal(got->time, -(INT64_MAX >> 8));
    assert_int_equal(got->summary->phases[0], -7);
    assert_int_equal(got->summary->phases[1], INT64_MAX >> 8);
    assert_int_equal(got->launch, UINT64_MAX);
    hp_message_free(message);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_frame_has_the_documented_layout),
        cmocka_unit_test(part_of_a_frame_asks_for_more),
        cmocka_unit_test(a_bad_header_is_refused_before_its_body_comes),
        cmocka_unit_test(a_path_is_whole_and_of_bounded_depth),
        cmocka_unit_test(only_equal_frames_merge),
        cmocka_unit_test(a_frame_takes_paths_until_its_route_is_full),
        cmocka_unit_test(a_peers_times_are_cut_to_what_can_be_added),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
