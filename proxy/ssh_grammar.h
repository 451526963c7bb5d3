/* How OpenSSH reads the argument of -o, and a line of its configuration. */
#pragma once

#include "protocol/base/text.h"

/* KEYWORD VALUE..., or KEYWORD=VALUE... */
struct hp_ssh_directive {
    const char *text; /* All of it. Borrowed, as is `rest`. */
    char *keyword;
    const char *rest;        /* What follows the keyword, as written ... */
    struct hp_strings words; /* ... and split into words. There is at least one. */
};

/* Returns false if `text` does not have that form. Free the directive either way. */
bool hp_ssh_directive_read(struct hp_ssh_directive *directive, const char *text);
void hp_ssh_directive_free(struct hp_ssh_directive *directive);

/* Splits at spaces outside quotes, up to a comment, and drops the quotes. Returns false if one stays open. */
bool hp_ssh_split_words(struct hp_strings *words, const char *text);

/* Such as 90 or 1m30s. `none` gives -1, which leaves an option unset. */
bool hp_ssh_read_seconds(const char *text, int *seconds);
bool hp_ssh_read_count(const char *text, int *count);
