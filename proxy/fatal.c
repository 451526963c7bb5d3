#include "proxy/fatal.h"

#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "protocol/base/text.h"

void hp_fatal(const char *format, ...)
{
    char text[1024];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    fprintf(stderr, "hproxy: %s\n", hp_make_printable(text));
    _exit(HP_EXIT_FAILURE);
}
