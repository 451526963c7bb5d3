/* A document, for people and for other tools. Each prints on stdout. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

#include "protocol/base/timer.h"

/* A line for each of the `latest`, and for those that still run. Returns whether there is any. */
bool hp_view_launches(const json_t *document, size_t latest);
void hp_view_timeline(const json_t *document, uint32_t levels); /* Of its one launch. */
void hp_view_perfetto(const json_t *document);
