/* Text with ranges in brackets, such as r[1-2]n[01-16,20]. The last brackets vary fastest. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "proxy/hosts/private.h"

enum { MOST_BRACKETS = 32, LONGEST_TEXT = 512 };

struct range {
    uint64_t first, last, step;
    int width;
};

static const char *skip_spaces(const char *at)
{
    return at + strspn(at, " \t");
}

/* Returns how many digits it read, which is none if there are too many. */
static int read_number(const char **at, uint64_t *number)
{
    const char *digits = skip_spaces(*at);
    size_t length = strspn(digits, HP_DIGITS);

    *number = strtoull(digits, NULL, 10);
    *at = skip_spaces(digits + length);
    return length <= HP_MOST_DIGITS ? (int)length : 0;
}

static bool read_sign(const char **at, char sign)
{
    bool found = **at == sign;

    *at += found;
    return found;
}

/* Reads FIRST[-LAST[/STEP]] up to its comma or bracket. Returns what is wrong with it, or NULL. */
static const char *read_range(const char **at, struct range *range)
{
    static const char *const malformed = "is not a range; write numbers of up to 18 digits, as in [1-4,7]";

    *range = (struct range){ .step = 1 };
    range->width = read_number(at, &range->first);
    range->last = range->first;
    if (range->width > 0 && read_sign(at, '-')) {
        bool has_zero = *skip_spaces(*at) == '0';
        int width = read_number(at, &range->last);
        if (width == 0 || (read_sign(at, '/') && read_number(at, &range->step) == 0))
            return malformed;
        if (has_zero && width > 1 && width != range->width)
            return "has zeros that do not match; give both ends the same width";
    }
    if (range->width == 0 || (**at != ',' && **at != ']'))
        return malformed;
    if (range->last < range->first)
        return "runs backwards; put the smaller number first";
    return range->step == 0 ? "has a step of 0; give 1 or more" : NULL;
}

/* The next bracket that opens ranges, or the end. Brackets round an IPv6 address are plain text. */
static const char *next_ranges(const char *at)
{
    at = strchrnul(at, '[');
    for (const char *end; *(end = at + strcspn(at, ":]")) == ':';)
        at = strchrnul(end, '[');
    return at;
}

const char *hp_pattern_end(const char *pattern, const char *ends)
{
    while (*pattern && !strchr(ends, *pattern))
        pattern = *pattern == '[' ? strchrnul(pattern, ']') : pattern + 1;
    return pattern;
}

static uint64_t capped(uint64_t count)
{
    return HP_MIN(count, HP_MOST_HOSTS + 1);
}

static int count_ranges(const char **at, uint64_t *count, struct hp_error *error)
{
    struct range range;

    if (!strchr(*at, ']'))
        return hp_fail(error, HP__CODE__USAGE, "\"%.60s\" is not closed; add ]", *at);
    for (*count = 0; **at != ']';) {
        const char *start = ++*at, *fault = read_range(at, &range);
        if (fault)
            return hp_fail(error, HP__CODE__USAGE, "\"%.*s\" %s", (int)HP_MIN(strcspn(start, ",]"), 60),
                           start, fault);
        *count = capped(*count + (range.last - range.first) / range.step + 1);
    }
    ++*at;
    return 0;
}

int hp_pattern_count(const char *pattern, size_t *count, struct hp_error *error)
{
    size_t brackets = 0, text = 0;
    uint64_t choices = 0;

    *count = 1;
    for (const char *at = pattern; *at;) {
        const char *ranges = next_ranges(at);
        text += (size_t)(ranges - at);
        if (text > LONGEST_TEXT || (*ranges && ++brackets > MOST_BRACKETS))
            return hp_fail(error, HP__CODE__USAGE, "\"%.60s...\" is too long for a host name", pattern);
        at = ranges;
        if (!*at)
            break;
        if (count_ranges(&at, &choices, error) < 0)
            return -1;
        *count = (size_t)capped(*count * choices);
    }
    return 0;
}

/* Adds each word that begins with `word` and goes on as `rest` allows. */
static void expand_rest(struct hp_buffer *word, const char *rest, struct hp_strings *words)
{
    const char *at = next_ranges(rest);
    char digits[HP_MOST_DIGITS + 1];
    struct range range;

    hp_buffer_add(word, rest, (size_t)(at - rest));
    if (!*at) {
        hp_strings_add(words, hp_buffer_text(word));
        return;
    }
    size_t stem = word->length;
    for (rest = strchr(at, ']') + 1; *at++ != ']';) {
        read_range(&at, &range);
        for (uint64_t number = range.first; number <= range.last; number += range.step) {
            snprintf(digits, sizeof digits, "%0*" PRIu64, range.width, number);
            word->length = stem;
            hp_buffer_add_text(word, digits);
            expand_rest(word, rest, words);
        }
    }
}

void hp_pattern_expand(const char *pattern, struct hp_strings *words)
{
    struct hp_buffer word = { 0 };

    expand_rest(&word, pattern, words);
    hp_buffer_free(&word);
}
