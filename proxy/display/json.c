/* Written by hand, because an output may be larger than memory, and need not be UTF-8. */
#include "proxy/display/json.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "protocol/base/text.h"
#include "protocol/error.h"
#include "protocol/trace/topic.h"
#include "proxy/outlet.h"
#include "proxy/signals.h"

enum { LONGEST_CHARACTER = 4 };

static bool begun;

static void put(const char *text)
{
    hp_outlet_queue(HP_STDOUT, text, strlen(text));
}

/* The length of the character here, if JSON takes it as it is; else 0. */
static size_t plain_length(const uint8_t *bytes, size_t length)
{
    return *bytes < ' ' || *bytes == '"' || *bytes == '\\' ? 0 : hp_character_size(bytes, length);
}

/* Returns how many bytes it took: unless `last`, it leaves what may be the start of a character. */
static size_t put_escaped(const uint8_t *bytes, size_t length, bool last)
{
    size_t done = 0, end = last ? length : length - HP_MIN(length, LONGEST_CHARACTER);
    char escape[8];

    while (done < end) {
        size_t plain = done;
        for (size_t size; plain < end && (size = plain_length(bytes + plain, length - plain)) > 0;)
            plain += size;
        hp_outlet_queue(HP_STDOUT, bytes + done, plain - done);
        if ((done = plain) >= end)
            break;
        /* A stray byte becomes a lone surrogate, which Python's "surrogateescape" turns back. */
        uint8_t byte = bytes[done++];
        snprintf(escape, sizeof escape, byte < 0x80 ? "\\u%04x" : "\\udc%02x", byte);
        put(byte == '\n' ? "\\n" : byte == '"' ? "\\\"" : byte == '\\' ? "\\\\" : escape);
    }
    return done;
}

static void put_string(const char *before, const char *text)
{
    put(before);
    put(text ? "\"" : "null");
    if (!text)
        return;
    put_escaped((const uint8_t *)text, strlen(text), true);
    put("\"");
}

static void put_spool(const char *before, const struct hp_spool *spool)
{
    struct hp_buffer part = { 0 };

    put(before);
    put("\"");
    for (size_t i = 0; hp_spool_read(spool, i, &part); i++) {
        hp_outlet_make_room(HP_STDOUT, hp_signals_fd());
        hp_buffer_drop(&part, put_escaped(part.bytes, part.length, false));
    }
    put_escaped(part.bytes, part.length, true);
    put("\"");
    hp_buffer_free(&part);
}

static void put_usage(const Hp__Result *result)
{
    const Hp__Usage *usage = result->usage;
    char *text =
        usage ? hp_format("{\"wall_us\": %" PRId64 ", \"cpu_us\": %" PRId64 ", \"peak_memory\": %" PRIu64 "}",
                          usage->wall, usage->cpu, usage->peak_memory)
              : hp_strdup("null");

    put(result->out_of_memory ? ", \"out_of_memory\": true" : ", \"out_of_memory\": false");
    put(", \"usage\": ");
    put(text);
    free(text);
}

void hp_json_result(const char *host, int status, const Hp__Result *result, const struct hp_spool *outputs)
{
    struct hp_error error = hp_error_unpack(result->failure);
    char *description = result->failure ? hp_error_describe(&error, host, result->outcome) : NULL;
    char *numbers =
        hp_format(result->signal ? ", \"status\": %d, \"signal\": %u" : ", \"status\": %d, \"signal\": null",
                  status, result->signal);

    put_string(begun ? ",{\"host\": " : "[{\"host\": ", host);
    begun = true;
    put(numbers);
    put_string(", \"outcome\": ", hp_outcome_name(result->outcome));
    put_string(", \"error\": ", description);
    put_string(", \"phase\": ", hp_phase_name(result->phase));
    put_string(", \"trace\": ", *result->trace ? result->trace : NULL);
    put_usage(result);
    if (outputs) {
        put_spool(", \"stdout\": ", &outputs[HP_STDOUT]);
        put_spool(", \"stderr\": ", &outputs[HP_STDERR]);
    }
    put("}\n");
    free(numbers);
    free(description);
}

void hp_json_end(void)
{
    put(begun ? "]\n" : "[]\n");
}
