#include "proxy/doctor/transcript.h"

#include <stdlib.h>
#include <string.h>

#include "protocol/base/memory.h"

enum { MOST_FACTS = 1000, LONGEST_FACT = 4096 };

static void add_noise(struct hp_buffer *noise, const uint8_t *bytes, size_t length)
{
    hp_buffer_add(noise, bytes, HP_MIN(length, HP_NOISE_KEPT - noise->length));
}

/* Holds back what may be the first part of the marker. */
static void seek_marker(struct hp_transcript *transcript, double now)
{
    struct hp_buffer *pending = &transcript->pending;
    const size_t size = strlen(HP_PROBE_MARKER);
    const uint8_t *marker = memmem(pending->bytes, pending->length, HP_PROBE_MARKER, size);
    size_t noise =
        marker ? (size_t)(marker - pending->bytes) : pending->length - HP_MIN(pending->length, size);

    add_noise(&transcript->noise[HP_STDOUT], pending->bytes, noise);
    hp_buffer_drop(pending, marker ? noise + size : noise);
    transcript->begun = marker != NULL;
    transcript->begun_at = now;
}

static void take_line(struct hp_transcript *transcript, char *line)
{
    const char *step = hp_after(hp_make_printable(line), "step=");

    if (step) {
        free(transcript->step);
        transcript->step = hp_strdup(step);
    } else if (strchr(line, '=') && transcript->facts.count < MOST_FACTS) {
        hp_strings_add(&transcript->facts, line);
    }
}

static void take_lines(struct hp_transcript *transcript)
{
    struct hp_buffer *pending = &transcript->pending;

    for (const uint8_t *end; (end = memchr(pending->bytes, '\n', pending->length));) {
        size_t length = (size_t)(end - pending->bytes);
        char *line = hp_strndup((const char *)pending->bytes, HP_MIN(length, LONGEST_FACT));
        take_line(transcript, line);
        free(line);
        hp_buffer_drop(pending, length + 1);
    }
    pending->length = HP_MIN(pending->length, LONGEST_FACT);
}

void hp_transcript_add(struct hp_transcript *transcript, enum hp_stream stream, const uint8_t *bytes,
                       size_t length, double now)
{
    if (length == 0)
        return;
    if (stream == HP_STDERR) {
        add_noise(&transcript->noise[HP_STDERR], bytes, length);
        return;
    }
    hp_buffer_add(&transcript->pending, bytes, length);
    if (!transcript->begun)
        seek_marker(transcript, now);
    if (transcript->begun)
        take_lines(transcript);
}

void hp_transcript_end(struct hp_transcript *transcript)
{
    if (!transcript->begun)
        add_noise(&transcript->noise[HP_STDOUT], transcript->pending.bytes, transcript->pending.length);
    hp_buffer_free(&transcript->pending);
}

void hp_transcript_free(struct hp_transcript *transcript)
{
    for (size_t i = 0; i < HP_OUTPUTS; i++)
        hp_buffer_free(&transcript->noise[i]);
    hp_buffer_free(&transcript->pending);
    hp_strings_free(&transcript->facts);
    free(transcript->step);
}

const char *hp_fact(const struct hp_transcript *transcript, const char *name)
{
    return hp_variable(transcript->facts.at, transcript->facts.count, name);
}
