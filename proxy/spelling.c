#include "proxy/spelling.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>

enum { SHORTEST_ABBREVIATION = 3, LONG_WORD = 7 };

static bool is_same(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* A slip is a letter that is added, dropped, changed, or swapped with the next. */
static bool is_within(const char *a, const char *b, size_t slips)
{
    while (*a && is_same(*a, *b)) {
        a++;
        b++;
    }
    if (!*a || !*b)
        return strlen(a) + strlen(b) <= slips;
    if (slips-- == 0)
        return false;
    return is_within(a + 1, b, slips) || is_within(a, b + 1, slips) || is_within(a + 1, b + 1, slips) ||
           (is_same(a[0], b[1]) && is_same(a[1], b[0]) && is_within(a + 2, b + 2, slips));
}

void hp_guess_offer(struct hp_guess *guess, const char *candidate)
{
    size_t length = strlen(guess->typed), most = strlen(candidate) < LONG_WORD ? 1 : 2, slips = 0;

    if (length < SHORTEST_ABBREVIATION || strncasecmp(guess->typed, candidate, length) != 0)
        while (slips <= most && !is_within(guess->typed, candidate, slips))
            slips++;
    if (slips <= most && (!guess->best || slips < guess->slips)) {
        guess->best = candidate;
        guess->slips = slips;
    }
}
