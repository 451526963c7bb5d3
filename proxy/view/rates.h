/* What only two samples of a host can tell. */
#pragma once

#include "proxy/view/readings.h"

/* Fills in CPU shares and traffic rates, and marks idle ranks. Where `before`, which is sorted, lacks a
 * process, its share is that of its whole life. */
void hp_rates_derive(struct hp_readings *now, const struct hp_readings *before);
