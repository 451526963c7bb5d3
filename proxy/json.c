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

json_t *hp_json_text_if_any(const char *text)
{
    return text && *text ? hp_json_text(text) : json_null();
}

json_t *hp_json_integer_if(bool is_known, json_int_t number)
{
    return is_known ? json_integer(number) : json_null();
}

void hp_json_print(json_t *value)
{
    json_dumpf(value, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(15));
    putchar('\n');
    json_decref(value);
}
