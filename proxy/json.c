#include "proxy/json.h"

#include <stdio.h>
#include <stdlib.h>

#include "protocol/base/memory.h"

json_t *hp_json_text(const char *text)
{
    json_t *value = json_string(text);

    if (value)
        return value;
    char *ascii = hp_strdup(text);
    for (char *at = ascii; *at; at++)
        *at = (char)((unsigned char)*at > 0x7f ? '?' : *at);
    value = json_string(ascii);
    free(ascii);
    return value;
}

void hp_json_print(json_t *value)
{
    json_dumpf(value, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(15));
    putchar('\n');
    json_decref(value);
}
