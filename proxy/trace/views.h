/* A document, for people and for other tools. Each prints on stdout. */
#pragma once

#include <jansson.h>

#include "protocol/base/timer.h"

void hp_view_launches(const json_t *document);                  /* A line for each. */
void hp_view_timeline(const json_t *document, uint32_t levels); /* Of its one launch. */
void hp_view_perfetto(const json_t *document);
