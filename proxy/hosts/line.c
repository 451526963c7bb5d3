#include "proxy/hosts/line.h"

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

int hp_lines_open(struct hp_lines *lines, const char *path, struct hp_error *error)
{
    return hp_text_file_open(&lines->file, path, error);
}

bool hp_lines_next(struct hp_lines *lines, struct hp_error *error)
{
    hp_strings_free(&lines->words);
    for (char *line; error->code == HP__CODE__NONE && (line = hp_text_file_line(&lines->file));) {
        bool was_in_c_comment = lines->in_c_comment;
        lines->comment = *line == '#' && !lines->file.is_indented && !was_in_c_comment ? line : NULL;
        if (!lines->comment)
            split(line, &lines->in_c_comment, &lines->words);
        if (!was_in_c_comment || lines->words.count > 0)
            lines->number = lines->file.number;
        if (lines->comment || lines->words.count > 0)
            return true;
    }
    if (lines->in_c_comment)
        hp_fail(error, HP__CODE__USAGE, "\"/*\" is not closed; add */");
    return false;
}

void hp_lines_rewind(struct hp_lines *lines)
{
    hp_text_file_rewind(&lines->file);
    lines->in_c_comment = false;
}

void hp_lines_close(struct hp_lines *lines)
{
    hp_text_file_close(&lines->file);
    hp_strings_free(&lines->words);
}

const char *hp_line_host_of_rank(char *const *words)
{
    size_t digits = strcasecmp(words[0], "rank") == 0 && words[1] ? strspn(words[1], HP_DIGITS) : 0;

    return digits > 0 ? hp_after(words[1] + digits, "=") : NULL;
}
