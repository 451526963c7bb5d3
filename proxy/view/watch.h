/* Samples hosts again and again. Logins go on in the background, so a host that is down delays no round. */
#pragma once

#include "proxy/view/readings.h"

/* Shows each round, with its rates, until that returns false. */
void hp_watch(const struct hp_command_line *line, hp_time interval, bool (*show)(const struct hp_readings *));
