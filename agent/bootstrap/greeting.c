#include "agent/bootstrap/greeting.h"

#include <inttypes.h>
#include <openssl/crypto.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "protocol/base/text.h"

#define MARKER "hproxy-agent-greets:"
#define HEX_DIGITS "0123456789abcdef"
enum { START_KEPT = 256, LONGEST_LINE = 8192 };

char *hp_greeting_line(const Hp__Greeting *greeting)
{
    size_t size = hp__greeting__get_packed_size(greeting);
    uint8_t *packed = hp_alloc(size);
    char *hex = hp_alloc(2 * size + 1);

    hp__greeting__pack(greeting, packed);
    for (size_t i = 0; i < size; i++)
        snprintf(hex + 2 * i, 3, "%02x", packed[i]);
    char *line = hp_format("\n" MARKER "%s\n", hex);
    free(hex);
    free(packed);
    return line;
}

static Hp__Greeting *decode(const char *hex)
{
    long size;
    uint8_t *packed = OPENSSL_hexstr2buf(hex, &size);
    Hp__Greeting *greeting = packed ? hp__greeting__unpack(NULL, (size_t)size, packed) : NULL;

    OPENSSL_free(packed);
    return greeting;
}

Hp__Greeting *hp_greeting_find(struct hp_buffer *received)
{
    char *text = hp_buffer_text(received), *end = text + received->length;

    for (char *at = text; (at = memmem(at, (size_t)(end - at), MARKER, strlen(MARKER)));) {
        at += strlen(MARKER);
        size_t digits = strspn(at, HEX_DIGITS);
        if (at[digits] != '\n' && at[digits] != '\r')
            continue;
        at[digits] = '\0';
        Hp__Greeting *greeting = decode(at);
        memset(at, ' ', digits + 1); /* The rest may be quoted in a message, but the secret must not be. */
        if (greeting)
            return greeting;
    }
    if (received->length > START_KEPT + LONGEST_LINE) {
        memmove(text + START_KEPT, end - LONGEST_LINE, LONGEST_LINE);
        received->length = START_KEPT + LONGEST_LINE;
    }
    return NULL;
}

void hp_greeting_blank(struct hp_buffer *received)
{
    char *at = hp_buffer_text(received), *end = at + received->length;

    while ((at = memmem(at, (size_t)(end - at), MARKER, strlen(MARKER)))) {
        at += strlen(MARKER);
        memset(at, ' ', strspn(at, HEX_DIGITS));
    }
}

char *hp_obituary_line(uint64_t incarnation)
{
    return hp_format(HP_OBITUARY_MARKER "%016" PRIx64 "\n", incarnation);
}

bool hp_obituary_read(struct hp_obituary_reader *reader, const uint8_t *bytes, size_t length,
                      uint64_t *incarnation)
{
    size_t fresh = HP_MIN(length, HP_OBITUARY_SIZE), kept = HP_OBITUARY_SIZE - fresh;

    memmove(reader->last, reader->last + fresh, kept);
    memcpy(reader->last + kept, bytes + length - fresh, fresh);
    const char *digits = hp_after(reader->last, HP_OBITUARY_MARKER);
    if (digits)
        *incarnation = strtoull(digits, NULL, 16);
    return digits != NULL;
}
