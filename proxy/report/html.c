#include "proxy/report/html.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "protocol/base/text.h"

static void put_text(const char *text)
{
    char *plain = hp_make_printable(hp_strdup(text));

    for (const char *at = plain; *at; at++)
        if (strchr("<>&\"'", *at))
            printf("&#%d;", *at);
        else
            putchar(*at);
    free(plain);
}

void hp_html(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    for (; *format; format++) {
        if (*format != '%' || *++format == '%') {
            putchar(*format);
            continue;
        }
        int precision = *format == '.' ? format[1] - '0' : 0;
        format += strcspn(format, "sduf");
        if (*format == 's')
            put_text(va_arg(arguments, const char *));
        else if (*format == 'd')
            printf("%d", va_arg(arguments, int));
        else if (*format == 'u')
            printf("%zu", va_arg(arguments, size_t));
        else
            printf("%.*f", precision, va_arg(arguments, double));
    }
    va_end(arguments);
}

void hp_html_bar(double part, double whole)
{
    if (part >= 0 && whole > 0)
        hp_html("<span class=gauge><i style=\"width:%.0f%%\"></i></span>", 100 * HP_MIN(part / whole, 1));
}

void hp_html_fold(bool folded, const char *summary)
{
    if (folded)
        hp_html("<details><summary>%s</summary>\n", summary);
}

void hp_html_unfold(bool folded)
{
    if (folded)
        hp_html("</details>\n");
}
