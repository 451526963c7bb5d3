#include "protocol/link.h"
#include "tests/unit/unit.h"

static const uint8_t filler[HP_CHUNK];

/* Each frame's path counts the frames of its kind before it. */
struct tally {
    uint32_t control, bulk;
};

static uint32_t count(struct tally *tally, const struct hp_frame *frame)
{
    return hp_frame_is_bulk(frame) ? tally->bulk++ : tally->control++;
}

static void on_frame(void *owner, const struct hp_frame *frame, const Hp__Message *message,
                     struct hp_path *path)
{
    (void)message;
    assert_int_equal(path->hops[0], count(owner, frame));
    assert_int_equal(frame->length, frame->id);
}

static void on_closed(void *owner, const struct hp_error *error)
{
    (void)owner;
    fail_msg("%s", error->why);
}

struct pair {
    struct hp_link *sender, *receiver;
    struct tally sent, received;
};

static void pair_open(struct pair *pair)
{
    static const struct hp_link_owner callbacks = { .received = on_frame, .closed = on_closed };

    *pair = (struct pair){ .sender = hp_link_new(NULL, NULL),
                           .receiver = hp_link_new(&callbacks, &pair->received) };
}

static void send_frame(struct pair *pair, enum hp_stream stream, size_t length)
{
    struct hp_frame frame = { HP_FRAME_DATA, stream, length, 0, filler, length };

    hp_link_send(pair->sender, &frame, &(struct hp_path){ 1, { count(&pair->sent, &frame) } });
}

static size_t move(struct pair *pair, size_t most)
{
    size_t length;
    const uint8_t *bytes = hp_link_output(pair->sender, &length);

    length = HP_MIN(length, most);
    hp_buffer_add(hp_link_inbox(pair->receiver), bytes, length);
    hp_link_sent(pair->sender, length);
    hp_link_received(pair->receiver, 0);
    return length;
}

static void pair_drain_and_close(struct pair *pair)
{
    while (move(pair, SIZE_MAX) > 0)
        continue;
    assert_memory_equal(&pair->received, &pair->sent, sizeof pair->sent);
    hp_link_free(pair->sender);
    hp_link_free(pair->receiver);
}

TEST(each_kind_of_frame_stays_in_order_however_the_bytes_are_split)
{
    static const size_t lengths[] = { 0, 1, 1, 1, 3000, 3000, HP_CHUNK };
    struct pair pair;

    for (unsigned first_seed = 1; first_seed <= 100; first_seed++) {
        unsigned seed = first_seed;
        pair_open(&pair);
        for (int step = 0; step < 200; step++) {
            size_t length = lengths[random_below(&seed, HP_COUNT(lengths))];
            if (random_below(&seed, 3) == 0)
                send_frame(&pair, random_below(&seed, 3) ? HP_STDOUT : HP_CONTROL, length);
            else
                move(&pair, random_below(&seed, 2 * length + 30));
        }
        pair_drain_and_close(&pair);
    }
}

TEST(control_waits_for_no_more_than_a_chunk_of_data)
{
    struct pair pair;

    pair_open(&pair);
    for (size_t i = 0; i < 10; i++)
        send_frame(&pair, HP_STDOUT, HP_CHUNK - i % 2);
    move(&pair, 1);
    send_frame(&pair, HP_CONTROL, 1);
    while (pair.received.control == 0)
        assert_true(move(&pair, SIZE_MAX) > 0);
    assert_int_equal(pair.received.bulk, 1);
    pair_drain_and_close(&pair);
}

TEST(equal_frames_cross_a_link_once)
{
    struct pair pair;

    pair_open(&pair);
    for (int i = 0; i < 100; i++)
        send_frame(&pair, HP_STDIN, 1000);
    assert_int_equal(move(&pair, SIZE_MAX), HP_FRAME_HEADER + 1000 + 100 * 5);
    pair_drain_and_close(&pair);
}

static void ignore(void *carrier)
{
    (void)carrier;
}

static bool read_flag(void *carrier)
{
    return *(bool *)carrier;
}

TEST(a_quiet_peer_is_stalled_or_silent_as_its_kernel_says)
{
    static const struct hp_link_carrier carrier = { ignore, ignore, read_flag };
    static const struct {
        hp_time at;
        bool kernel_answers;
        Hp__Report__Health health;
        hp_time cut_for;
    } beats[] = {
        { 0, false, HP__REPORT__HEALTH__WELL, 0 },
        { HP_QUIET_AFTER - 1, false, HP__REPORT__HEALTH__WELL, HP_QUIET_AFTER - 1 },
        { HP_QUIET_AFTER, true, HP__REPORT__HEALTH__STALLED, HP_BEAT_INTERVAL },
        { HP_QUIET_AFTER + 7, false, HP__REPORT__HEALTH__SILENT, HP_BEAT_INTERVAL + 7 },
    };
    struct hp_link *link = hp_link_new(NULL, NULL);
    bool kernel_answers;

    hp_link_carry(link, &carrier, &kernel_answers);
    for (size_t i = 0; i < HP_COUNT(beats); i++) {
        kernel_answers = beats[i].kernel_answers;
        if (hp_link_beat(link, beats[i].at) != beats[i].health ||
            hp_link_cut_for(link, beats[i].at) != beats[i].cut_for)
            fail_msg("beat %zu: misjudged", i);
    }
    hp_link_free(link);
}

TEST(a_late_parent_calls_no_child_stalled_whose_kernel_it_has_not_tested)
{
    static const struct hp_link_carrier carrier = { ignore, ignore, read_flag };
    struct hp_link *link = hp_link_new(NULL, NULL);
    bool kernel_answers = true;

    hp_link_carry(link, &carrier, &kernel_answers);
    hp_link_reset_clock(link, 0);
    assert_int_equal(hp_link_listen(link, HP_BEAT_INTERVAL - 1, 0), HP__REPORT__HEALTH__WELL);
    assert_int_equal(hp_link_listen(link, HP_QUIET_AFTER, 0), HP__REPORT__HEALTH__WELL);
    assert_int_equal(hp_link_listen(link, HP_QUIET_AFTER + HP_BEAT_INTERVAL, 0), HP__REPORT__HEALTH__STALLED);
    hp_link_free(link);
}

TEST(a_parent_beats_only_to_tell_of_a_cut_or_to_test_a_quiet_child)
{
    static const struct {
        hp_time quiet_for, word;
        bool speaks;
    } beats[] = {
        { HP_BEAT_INTERVAL / 2, 0, false }, { HP_BEAT_INTERVAL, 0, true },
        { HP_BEAT_INTERVAL / 2, 5, true },  { HP_BEAT_INTERVAL / 2, 0, true },
        { HP_BEAT_INTERVAL / 2, 0, false },
    };
    struct hp_link *link = hp_link_new(NULL, NULL);
    size_t length;

    hp_link_reset_clock(link, 0);
    for (size_t i = 0; i < HP_COUNT(beats); i++) {
        hp_link_listen(link, beats[i].quiet_for, beats[i].word);
        hp_link_output(link, &length);
        hp_link_sent(link, length);
        if ((length > 0) != beats[i].speaks)
            fail_msg("beat %zu: wrong", i);
    }
    hp_link_free(link);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_kind_of_frame_stays_in_order_however_the_bytes_are_split),
        cmocka_unit_test(control_waits_for_no_more_than_a_chunk_of_data),
        cmocka_unit_test(equal_frames_cross_a_link_once),
        cmocka_unit_test(a_quiet_peer_is_stalled_or_silent_as_its_kernel_says),
        cmocka_unit_test(a_late_parent_calls_no_child_stalled_whose_kernel_it_has_not_tested),
        cmocka_unit_test(a_parent_beats_only_to_tell_of_a_cut_or_to_test_a_quiet_child),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
