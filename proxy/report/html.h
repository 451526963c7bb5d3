/* Writes HTML on stdout. */
#pragma once

#include <stdbool.h>

#include "protocol/base/memory.h"

/* Like printf, for %s, %d, %zu, %f and %% alone. The format is markup, and each %s becomes text, whatever it
 * holds; so it is safe between tags and within double quotes. */
HP_PRINTF(1) void hp_html(const char *format, ...);

void hp_html_bar(double part, double whole); /* A small gauge. */

/* What lies between these is folded away under `summary`, if `folded`. */
void hp_html_fold(bool folded, const char *summary);
void hp_html_unfold(bool folded);
