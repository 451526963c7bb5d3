/* The lines of a file that a person wrote, on any system. */
#pragma once

#include <stdbool.h>

#include "protocol/base/buffer.h"
#include "protocol/error.h"

/* Starts zeroed. */
struct hp_text_file {
    struct hp_buffer text, line;
    const char *next;
    size_t number;    /* Of the line last returned, from 1. */
    bool is_indented; /* Whether that began with a space or tab. */
};

/* Close it even after a failure. */
int hp_text_file_open(struct hp_text_file *file, const char *path, struct hp_error *error);
/* The next line, without spaces round it, or NULL. The caller may change it, until the next call. */
char *hp_text_file_line(struct hp_text_file *file);
void hp_text_file_rewind(struct hp_text_file *file);
void hp_text_file_close(struct hp_text_file *file);

char *hp_trim(char *text); /* In place. */
