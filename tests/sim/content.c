/* Every stream is a stretch of one ring of noise, which each enters at a place of its own. */
#include <signal.h>
#include <string.h>

#include "tests/sim/workload.h"

enum { RING = 1000003 }; /* A prime, so that no slip by a window or a chunk goes unseen. */

static uint8_t noise[RING];

void content_init(void)
{
    for (size_t i = 0; i < RING; i++)
        noise[i] = (uint8_t)random_bits();
}

/* Cuts `length` down to what lies in one piece. */
static const uint8_t *stretch(const struct trial *trial, enum hp_stream stream, size_t offset, size_t *length)
{
    const struct plan *plan = &trial->call->plan;
    bool is_input = stream == HP_STDIN || (stream == HP_STDOUT && plan->input_length > 0);
    uint64_t key[] = { trial->call->id, is_input ? HP_STDIN : stream,
                       is_input || plan->same_output ? 0 : trial->host->index };
    size_t at = (hp_hash(0, key, sizeof key) % RING + offset) % RING;

    *length = HP_MIN(*length, RING - at);
    return noise + at;
}

void content_add(struct hp_buffer *out, const struct trial *trial, enum hp_stream stream, size_t offset,
                 size_t length)
{
    for (size_t done = 0, piece; (piece = length - done) > 0; done += piece) {
        const uint8_t *bytes = stretch(trial, stream, offset + done, &piece);
        hp_buffer_add(out, bytes, piece);
    }
}

void content_check(const struct trial *trial, enum hp_stream stream, size_t offset, const uint8_t *bytes,
                   size_t length)
{
    for (size_t done = 0, piece; (piece = length - done) > 0; done += piece) {
        const uint8_t *expected = stretch(trial, stream, offset + done, &piece);
        if (memcmp(bytes + done, expected, piece) != 0)
            trial_violation(trial, "stream %d has the wrong bytes after %zu", stream, offset + done);
    }
}

uint8_t content_signal(const struct call *call, size_t number)
{
    return noise[call->id + number] % 2 ? SIGUSR1 : SIGUSR2;
}
