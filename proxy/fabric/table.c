#include "proxy/fabric/table.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct hp_table hp_table_new(const char *headings)
{
    struct hp_table table = { 0 };

    hp_strings_split(&table.cells, headings, " ");
    table.columns = table.cells.count;
    return table;
}

void hp_table_add(struct hp_table *table, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    hp_strings_take(&table->cells, hp_make_printable(hp_vformat(format, arguments)));
    va_end(arguments);
}

static bool is_set_right(const struct hp_table *table, size_t column)
{
    return *table->cells.at[column] == '>';
}

static const char *cell_text(const struct hp_table *table, size_t index)
{
    return table->cells.at[index] + (index < table->columns && is_set_right(table, index));
}

static void print_row(const struct hp_table *table, size_t first, const int *widths, size_t width)
{
    struct hp_buffer line = { 0 };

    for (size_t column = 0; column < table->columns; column++)
        hp_buffer_add_format(&line, "%*s  ", is_set_right(table, column) ? widths[column] : -widths[column],
                             cell_text(table, first + column));
    line.length = HP_MIN(line.length, width);
    while (line.length > 0 && line.bytes[line.length - 1] == ' ')
        line.length--;
    puts(hp_buffer_text(&line));
    hp_buffer_free(&line);
}

void hp_table_print(struct hp_table *table, size_t width)
{
    int *widths = hp_alloc(table->columns * sizeof *widths);

    for (size_t i = 0; i < table->cells.count; i++)
        widths[i % table->columns] = HP_MAX(widths[i % table->columns], (int)strlen(cell_text(table, i)));
    if (table->cells.count > table->columns) {
        putchar('\n');
        for (size_t first = 0; first < table->cells.count; first += table->columns)
            print_row(table, first, widths, width);
    }
    free(widths);
    hp_strings_free(&table->cells);
}
