/* Readings for programs: docs/monitoring.md names the fields. */
#pragma once

#include <jansson.h>

#include "proxy/view/readings.h"

json_t *hp_readings_json(const struct hp_readings *readings);
