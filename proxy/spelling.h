/* Finds what a mistyped word was meant to be. */
#pragma once

#include <stddef.h>

/* Set `typed` and zero the rest, then offer each candidate. */
struct hp_guess {
    const char *typed;
    const char *best; /* NULL while none is close. Of equally close ones, the first. */
    size_t slips;
};

/* A candidate is close if `typed` abbreviates it, or differs from it by a letter; by two, if it is long. */
void hp_guess_offer(struct hp_guess *guess, const char *candidate);
