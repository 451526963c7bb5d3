#include "protocol/base/memory.h"

#include <stdarg.h>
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

char *hp_strdup(const char *text)
{
    return hp_allocated(strdup(text));
}

char *hp_strndup(const char *text, size_t length)
{
    return hp_allocated(strndup(text, length));
}

char *hp_format(const char *format, ...)
{
    char *text;
    va_list arguments;

    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return hp_allocated(length < 0 ? NULL : text);
}
