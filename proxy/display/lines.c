#include "proxy/display/lines.h"

#include <stdio.h>
#include <string.h>

#include "protocol/base/memory.h"
#include "proxy/outlet.h"
#include "proxy/signals.h"

enum { ESCAPE = 0x1b, BEFORE_C1 = 0xc2, LONGEST_COLOUR = 64 };

static const bool is_special[256] = {
    ['\n'] = true, ['\r'] = true,   ['\b'] = true,      ['\v'] = true,
    ['\f'] = true, [ESCAPE] = true, [BEFORE_C1] = true,
};

static void put_text(const struct hp_lines *lines, const char *text)
{
    hp_outlet_queue(lines->stream, text, strlen(text));
}

static void put(struct hp_lines *lines, const uint8_t *bytes, size_t length)
{
    if (!lines->in_line) {
        put_text(lines, lines->label);
        put_text(lines, lines->after_label);
    }
    lines->in_line = true;
    hp_outlet_queue(lines->stream, bytes, length);
}

static void end_line(struct hp_lines *lines, const char *ending)
{
    if (lines->coloured)
        put_text(lines, "\033[m");
    put(lines, (const uint8_t *)ending, strlen(ending));
    lines->in_line = lines->coloured = false;
}

static size_t put_escaped(struct hp_lines *lines, const uint8_t *bytes, size_t count)
{
    char text[5];

    for (size_t i = 0; i < count; i++)
        put(lines, (uint8_t *)text, (size_t)snprintf(text, sizeof text, "\\x%02x", bytes[i]));
    return count;
}

/* The length of an ESC [ ... m here, or of the ESC [ K that grep and gcc put after it; else 0. */
static size_t colour_length(const uint8_t *bytes, size_t length)
{
    size_t end = 2;

    while (end < length && end < LONGEST_COLOUR && bytes[end] >= '0' && bytes[end] <= ';')
        end++;
    return end < length && bytes[1] == '[' && (bytes[end] == 'm' || (bytes[end] == 'K' && end == 2)) ? end + 1
                                                                                                     : 0;
}

static size_t put_special(struct hp_lines *lines, const uint8_t *bytes, size_t length)
{
    uint8_t next = length > 1 ? bytes[1] : 0;
    size_t colour = *bytes == ESCAPE ? colour_length(bytes, length) : 0;

    if (*bytes == '\n' || *bytes == '\r') {
        const char *ending = *bytes == '\n' ? "\n" : next == '\n' ? "\r\n" : "\r";
        end_line(lines, ending);
        return strlen(ending);
    }
    if (*bytes == BEFORE_C1 && next >= 0x80 && next <= 0x9f)
        return put_escaped(lines, bytes, 2);
    if (*bytes != BEFORE_C1 && colour == 0)
        return put_escaped(lines, bytes, 1);
    put(lines, bytes, HP_MAX(colour, 1));
    lines->coloured |= colour > 0;
    return HP_MAX(colour, 1);
}

/* Returns how many bytes it took: it leaves a control sequence that is cut short, unless `last`. */
static size_t print_part(struct hp_lines *lines, const uint8_t *bytes, size_t length, bool last)
{
    size_t done = 0;

    while (done < length) {
        size_t plain = done;
        while (plain < length && !is_special[bytes[plain]])
            plain++;
        if (plain > done)
            put(lines, bytes + done, plain - done);
        if (plain == length || (!last && length - plain <= LONGEST_COLOUR))
            return plain;
        done = plain + put_special(lines, bytes + plain, length - plain);
    }
    return done;
}

void hp_lines_print_spool(struct hp_lines *lines, const struct hp_spool *spool)
{
    struct hp_buffer part = { 0 };

    for (size_t i = 0; hp_spool_read(spool, i, &part); i++) {
        if (i > 0)
            hp_outlet_make_room(lines->stream, hp_signals_fd());
        hp_buffer_drop(&part, print_part(lines, part.bytes, part.length, false));
    }
    print_part(lines, part.bytes, part.length, true);
    if (lines->in_line || (part.length > 0 && part.bytes[part.length - 1] == '\r'))
        end_line(lines, "\n");
    hp_buffer_free(&part);
}

void hp_lines_print_kept(struct hp_lines lines, struct hp_spool *kept)
{
    if (!hp_spool_is_empty(kept))
        hp_lines_print_spool(&lines, kept);
    hp_spool_clear(kept);
}

void hp_lines_print_whole(struct hp_lines lines, struct hp_spool *kept, const uint8_t *bytes, size_t length)
{
    const uint8_t *end = bytes + length,
                  *newline = hp_spool_is_empty(kept) ? NULL : memchr(bytes, '\n', length);

    if (newline) {
        hp_spool_add(kept, bytes, (size_t)(newline + 1 - bytes));
        hp_lines_print_kept(lines, kept);
        bytes = newline + 1;
    }
    newline = memrchr(bytes, '\n', (size_t)(end - bytes));
    if (newline)
        bytes += print_part(&lines, bytes, (size_t)(newline + 1 - bytes), true);
    hp_spool_add(kept, bytes, (size_t)(end - bytes));
}
