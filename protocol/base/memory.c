#include "protocol/base/memory.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void *hp_allocated(void *block)
{
    if (!block) {
        fputs("hproxy: out of memory\n", stderr);
        _Exit(255);
    }
    return block;
}

void *hp_alloc(size_t size)
{
    return hp_allocated(calloc(1, HP_MAX(size, 1)));
}

void *hp_realloc(void *block, size_t size)
{
    return hp_allocated(realloc(block, HP_MAX(size, 1)));
}

void *hp_grow(void *array, size_t count, size_t item_size)
{
    bool is_full = (count & (count - 1)) == 0; /* At each power of two. */

    return is_full ? hp_allocated(reallocarray(array, 2 * count + 2, item_size)) : array;
}

char *hp_strdup(const char *text)
{
    return hp_allocated(strdup(text));
}

char *hp_strndup(const char *text, size_t length)
{
    return hp_allocated(strndup(text, length));
}

char *hp_vformat(const char *format, va_list arguments)
{
    char *text;

    return hp_allocated(vasprintf(&text, format, arguments) < 0 ? NULL : text);
}

char *hp_format(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    char *text = hp_vformat(format, arguments);
    va_end(arguments);
    return text;
}
