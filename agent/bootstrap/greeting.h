/* What is said on a login's channel outside TLS.
 *
 * The far end prints a marker and its Greeting in hex, as one line: rc files print too. Until then the near
 * end sends nothing, since it cannot know what would read it. */
#pragma once

#include "protocol/frame.h"

char *hp_greeting_line(const Hp__Greeting *greeting); /* The caller frees. */

/* Looks for a greeting in what has been received, and drops the middle of much else. Returns NULL until one
 * has come whole. The caller frees it. */
Hp__Greeting *hp_greeting_find(struct hp_buffer *received);

/* Makes `received` fit to be quoted: a greeting that is cut short, or on stderr, still holds its secret. */
void hp_greeting_blank(struct hp_buffer *received);

/* The near end's last words, from the watchdog of an agent that has ended. They may follow half a record. */
#define HP_OBITUARY_MARKER "hproxy-agent-has-ended:"
enum { HP_OBITUARY_SIZE = sizeof HP_OBITUARY_MARKER - 1 + 16 + 1 };
char *hp_obituary_line(uint64_t incarnation); /* The caller frees. */

/* Follows a stream. Starts zeroed. */
struct hp_obituary_reader {
    char last[HP_OBITUARY_SIZE + 1];
};
/* Returns whether the stream now ends with an obituary, and then sets `incarnation`. */
bool hp_obituary_read(struct hp_obituary_reader *reader, const uint8_t *bytes, size_t length,
                      uint64_t *incarnation);
