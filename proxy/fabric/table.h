/* Text in columns as wide as their contents. */
#pragma once

#include "protocol/base/memory.h"
#include "protocol/base/text.h"

struct hp_table {
    size_t columns;
    struct hp_strings cells;
};

/* Takes the headings, with spaces between them. One that begins with > has its column set to the right. */
struct hp_table hp_table_new(const char *headings);
HP_PRINTF(2) void hp_table_add(struct hp_table *table, const char *format, ...); /* The next cell. */
/* Cuts lines at `width`, prints nothing if there is no row, and frees the table. */
void hp_table_print(struct hp_table *table, size_t width);
