/* Cuts the lines of a host file or rankfile into words. */
#include <ctype.h>
#include <string.h>

#include "proxy/hosts/private.h"
#include "proxy/text_file.h"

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

/* *in_comment carries an open C comment to the next line. */
static void split(char *line, bool *in_comment, struct hp_strings *words)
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

int hp_lines_read(const char *path, hp_line_taker *take, void *reader, struct hp_hosts *hosts,
                  struct hp_error *error)
{
    struct hp_text_file file = { 0 };
    bool in_comment = false, opened = hp_text_file_open(&file, path, error) == 0;
    size_t number = 0; /* Of the last line that began outside a comment. */

    for (char *line; error->code == HP__CODE__NONE && (line = hp_text_file_line(&file));) {
        struct hp_strings words = { 0 };
        bool was_in_comment = in_comment;
        split(line, &in_comment, &words);
        number = was_in_comment && words.count == 0 ? number : file.number;
        if (words.count > 0)
            take(reader, words.at, number);
        hp_strings_free(&words);
    }
    hp_text_file_close(&file);
    if (in_comment)
        hp_fail(error, HP__CODE__USAGE, "\"/*\" is not closed; add */");
    return opened ? hp_hosts_conclude(hosts, error, "%s:%zu", path, number) : -1;
}

const char *hp_line_host_of_rank(char *const *words)
{
    size_t digits = strcasecmp(words[0], "rank") == 0 && words[1] ? strspn(words[1], HP_DIGITS) : 0;

    return digits > 0 ? hp_after(words[1] + digits, "=") : NULL;
}
