/* How many machines report each fact, so that a check can compare one host with the rest. */
#pragma once

#include "protocol/base/index.h"
#include "protocol/base/list.h"
#include "proxy/doctor/transcript.h"

/* Starts zeroed. */
struct hp_census {
    struct hp_dictionary index;
    struct hp_list tallies;
};

/* A machine counts once, however many of its names are examined. */
void hp_census_add(struct hp_census *census, const struct hp_transcript *transcript);
/* With a NULL value, those that report the fact at all. */
size_t hp_census_count(const struct hp_census *census, const char *name, const char *value);
void hp_census_free(struct hp_census *census);
