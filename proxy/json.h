/* What every --json report needs. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

json_t *hp_json_text(const char *text);        /* JSON must be UTF-8, which names and paths need not be. */
json_t *hp_json_text_if_any(const char *text); /* null for NULL and for "". */
json_t *hp_json_integer_if(bool is_known, json_int_t number); /* Or null. */

void hp_json_print(json_t *value); /* On stdout. Releases it. */
