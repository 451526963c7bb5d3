/* Cuts a host file's line into words. */
#include <ctype.h>
#include <string.h>

#include "proxy/hosts/private.h"

static bool begins_comment(const char *line, const char *at)
{
    return *at == '#' || (hp_after(at, "//") && (at == line || at[-1] != ':')); /* Not that of ssh:// */
}

static void blank_comments(char *line, bool *in_comment)
{
    for (char *at = line; *at; at++) {
        if (hp_after(at, *in_comment ? "*/" : "/*")) {
            *in_comment = !*in_comment;
            *at++ = ' ';
            *at = ' ';
        } else if (*in_comment) {
            *at = ' ';
        } else if (begins_comment(line, at)) {
            *at = '\0';
            return;
        }
    }
}

/* Whether the spaces between `word` and `next` are those of `slots = 2`, `a, b` or `a : 2`. */
static bool joins(const struct hp_buffer *word, const char *next)
{
    int last = word->bytes[word->length - 1];

    return strchr("=,", last) || strchr("=,", *next) || (last == ':' && isdigit((unsigned char)*next)) ||
           (next[0] == ':' && next[1] != ':');
}

void hp_line_split(char *line, bool *in_comment, struct hp_strings *words)
{
    struct hp_buffer word = { 0 };

    blank_comments(line, in_comment);
    for (const char *at = line + strspn(line, " \t"); *at;) {
        const char *end = hp_pattern_end(at, " \t");
        hp_buffer_add(&word, at, (size_t)(end - at));
        at = end + strspn(end, " \t");
        if (!*at || !joins(&word, at)) {
            hp_strings_add(words, hp_buffer_text(&word));
            word.length = 0;
        }
    }
    hp_buffer_free(&word);
}
