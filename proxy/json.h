/* What every --json report needs. */
#pragma once

#include <jansson.h>

json_t *hp_json_text(const char *text); /* JSON must be UTF-8, which names and paths need not be. */
void hp_json_print(json_t *value);      /* On stdout. Releases it. */
