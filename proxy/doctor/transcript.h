/* What one host printed while it ran probe.sh: whatever its rc files say, a marker, and then facts. */
#pragma once

#include "protocol/base/text.h"
#include "protocol/frame.h"

#define HP_PROBE_MARKER "hproxy-doctor-begins:"
enum { HP_NOISE_KEPT = 100 };

/* Starts zeroed. Its size is bounded, whatever the host sends. */
struct hp_transcript {
    struct hp_buffer noise[HP_OUTPUTS]; /* The start of what came before the marker, and of stderr. */
    struct hp_buffer pending;
    struct hp_strings facts; /* NAME=VALUE, printable. */
    char *step;              /* What the probe was last about to look at; empty once it has finished. */
    bool begun;
    double asked_at, begun_at; /* The times of day here, in seconds. */
};

void hp_transcript_add(struct hp_transcript *transcript, enum hp_stream stream, const uint8_t *bytes,
                       size_t length, double now);
void hp_transcript_end(struct hp_transcript *transcript);
void hp_transcript_free(struct hp_transcript *transcript);

const char *hp_fact(const struct hp_transcript *transcript, const char *name); /* The first, or NULL. */
