/* The lines of a host file or rankfile, cut into words. */
#pragma once

#include "protocol/base/text.h"
#include "proxy/text_file.h"

/* Starts zeroed. */
struct hp_lines {
    struct hp_text_file file;
    struct hp_strings words; /* Of the current line. Empty if it is a comment. */
    const char *comment;     /* The line, if # stands in its first column; or NULL. */
    size_t number;           /* Of the line, or of the one that opened the C comment that it is in. */
    bool in_c_comment;
};

/* Close it even after a failure. */
int hp_lines_open(struct hp_lines *lines, const char *path, struct hp_error *error);
/* Goes to the next line with words or a `comment`. Returns false at the end, and once `error` is set. */
bool hp_lines_next(struct hp_lines *lines, struct hp_error *error);
void hp_lines_rewind(struct hp_lines *lines);
void hp_lines_close(struct hp_lines *lines);

/* What follows `rank N=` in a rankfile's line, or NULL. */
const char *hp_line_host_of_rank(char *const *words);
