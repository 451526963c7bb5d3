#include "protocol/base/text.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "protocol/base/memory.h"

void hp_strings_take(struct hp_strings *strings, char *text)
{
    strings->at = hp_grow(strings->at, strings->count, sizeof *strings->at);
    strings->at[strings->count++] = text;
    strings->at[strings->count] = NULL;
}

void hp_strings_add(struct hp_strings *strings, const char *text)
{
    hp_strings_take(strings, hp_strdup(text));
}

void hp_strings_add_all(struct hp_strings *strings, char *const *texts, size_t count)
{
    for (size_t i = 0; i < count; i++)
        hp_strings_add(strings, texts[i]);
}

void hp_strings_split(struct hp_strings *strings, const char *text, const char *separators)
{
    while (*(text += strspn(text, separators))) {
        size_t length = strcspn(text, separators);
        hp_strings_take(strings, hp_strndup(text, length));
        text += length;
    }
}

bool hp_strings_contain(const struct hp_strings *strings, const char *text)
{
    for (size_t i = 0; i < strings->count; i++)
        if (strcmp(strings->at[i], text) == 0)
            return true;
    return false;
}

void hp_strings_free(struct hp_strings *strings)
{
    for (size_t i = 0; i < strings->count; i++)
        free(strings->at[i]);
    free(strings->at);
    *strings = (struct hp_strings){ 0 };
}

char *hp_join(char *const *texts, size_t count, const char *separator)
{
    struct hp_buffer joined = { 0 };

    for (size_t i = 0; i < count; i++) {
        if (i > 0)
            hp_buffer_add_text(&joined, separator);
        hp_buffer_add_text(&joined, texts[i]);
    }
    return hp_buffer_text(&joined);
}

const char *hp_after(const char *text, const char *prefix)
{
    size_t length = strlen(prefix);
    return strncmp(text, prefix, length) == 0 ? text + length : NULL;
}

const char *hp_after_label(const char *text, const char *label)
{
    const char *found = strstr(text, label);

    return found ? found + strlen(label) : "";
}

bool hp_is_number(const char *word)
{
    return *word && !word[strspn(word, "0123456789")];
}

static bool read_number(const char **text, size_t *number)
{
    char *end;

    if (!isdigit((unsigned char)**text))
        return false;
    *number = strtoul(*text, &end, 10);
    *text = end;
    return *number <= INT32_MAX;
}

bool hp_range_read(const char **text, struct hp_range *range)
{
    if (!read_number(text, &range->first))
        return false;
    range->last = range->first;
    if (**text != '-')
        return true;
    ++*text;
    return read_number(text, &range->last) && range->first <= range->last;
}

const char *hp_variable(char *const *variables, size_t count, const char *name)
{
    for (size_t i = 0; i < count; i++) {
        const char *rest = hp_after(variables[i], name);
        if (rest && *rest == '=')
            return rest + 1;
    }
    return NULL;
}

bool hp_matches_any(const char *patterns, const char *text)
{
    struct hp_strings each = { 0 };
    bool matches = false;

    hp_strings_split(&each, patterns, ", \t");
    for (size_t i = 0; i < each.count && !matches; i++)
        matches = fnmatch(each.at[i], text, FNM_CASEFOLD) == 0;
    hp_strings_free(&each);
    return matches;
}

bool hp_is_plain_host(const char *host)
{
    size_t length = strspn(host, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-:");

    return length > 0 && length < 256 && !host[length] && *host != '-';
}

const char *hp_plural(size_t count)
{
    return count == 1 ? "" : "s";
}

/* The C1 controls; and the marks, separators and overrides that break a line or turn it around. */
static bool is_control(const uint8_t *character, size_t size)
{
    uint32_t code = *character & 0xffU >> (size + 1);

    for (size_t i = 1; i < size; i++)
        code = code << 6 | (character[i] & 0x3fU);
    return size > 1 && (code < 0xa0 || code == 0x200e || code == 0x200f ||
                        (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069));
}

char *hp_make_printable(char *text)
{
    for (uint8_t *at = (uint8_t *)text, *end = at + strlen(text); at < end;) {
        size_t size = hp_character_size(at, (size_t)(end - at));
        if (*at < ' ' || *at == 0x7f)
            *at++ = ' ';
        else if (size == 0 || is_control(at, size))
            *at++ = '?';
        else
            at += size;
    }
    return text;
}

/* The ranges are RFC 3629's. */
size_t hp_character_size(const uint8_t *bytes, size_t length)
{
    uint8_t lead = *bytes;
    size_t size = lead < 0x80 ? 1 : lead < 0xc2 || lead > 0xf4 ? 0 : lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
    uint8_t low = lead == 0xe0   ? 0xa0
                  : lead == 0xf0 ? 0x90
                                 : 0x80,
            high = lead == 0xed   ? 0x9f
                   : lead == 0xf4 ? 0x8f
                                  : 0xbf;

    for (size_t i = 1; i < size; i++, low = 0x80, high = 0xbf)
        if (i == length || bytes[i] < low || bytes[i] > high)
            return 0;
    return size;
}

void hp_quote(struct hp_buffer *line, const char *word)
{
    hp_buffer_add_text(line, "'");
    for (; *word; word++) {
        /* Inside single quotes csh still reads ! and fish still reads a backslash. */
        char escaped[] = { '\'', '\\', *word, '\'' };
        if (strchr("'!\\", *word))
            hp_buffer_add(line, escaped, sizeof escaped);
        else
            hp_buffer_add(line, word, 1);
    }
    hp_buffer_add_text(line, "'");
}

uint64_t hp_hash(uint64_t hash, const void *bytes, size_t length)
{
    const uint64_t basis = 0xcbf29ce484222325, prime = 0x100000001b3;

    hash ^= basis;
    for (size_t i = 0; i < length; i++)
        hash = (hash ^ ((const uint8_t *)bytes)[i]) * prime;
    return hash ^ basis;
}
