/* Strings, and lists of them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "protocol/base/buffer.h"

/* Owns its strings. Starts zeroed; once not empty, `at` ends with NULL, as exec wants. */
struct hp_strings {
    char **at;
    size_t count;
};

void hp_strings_take(struct hp_strings *strings, char *text); /* From malloc. */
void hp_strings_add(struct hp_strings *strings, const char *text);
void hp_strings_add_all(struct hp_strings *strings, char *const *texts, size_t count);
/* Adds the pieces of `text` between any of `separators`, leaving out empty ones. */
void hp_strings_split(struct hp_strings *strings, const char *text, const char *separators);
bool hp_strings_contain(const struct hp_strings *strings, const char *text);
void hp_strings_free(struct hp_strings *strings);

char *hp_join(char *const *texts, size_t count, const char *separator); /* The caller frees. */

/* What follows `prefix`, or NULL if `text` does not begin with it. */
const char *hp_after(const char *text, const char *prefix);
/* What follows the first `label` anywhere in `text`, or "". */
const char *hp_after_label(const char *text, const char *label);

bool hp_is_number(const char *word); /* Decimal digits, and nothing else. */

struct hp_range {
    size_t first, last;
};
/* Reads N or N-M, and moves *text past it. */
bool hp_range_read(const char **text, struct hp_range *range);

/* The value of the first NAME=VALUE with that name, or NULL. */
const char *hp_variable(char *const *variables, size_t count, const char *name);

/* Whether `text` matches one of these comma-separated shell patterns, in any letter case. */
bool hp_matches_any(const char *patterns, const char *text);

/* A host's name or address, with no user, option or anything that a shell would read. */
bool hp_is_plain_host(const char *host);

const char *hp_plural(size_t count); /* "s" or "" */

/* Leaves one line of UTF-8 that cannot act on a terminal or reorder the line: all else becomes spaces or ?.
 * It writes only what it changes. */
char *hp_make_printable(char *text);

size_t hp_character_size(const uint8_t *bytes, size_t length); /* Of the first, or 0 if it is not UTF-8. */

/* Adds `word`, quoted so that sh, csh and fish all read it back unchanged. */
void hp_quote(struct hp_buffer *line, const char *word);

/* Folds bytes into a running FNV-1a hash, which starts at 0. It notices changes; it resists no attacker. */
uint64_t hp_hash(uint64_t hash, const void *bytes, size_t length);
