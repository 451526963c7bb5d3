/* A set of small numbers: threads, CPUs or other parts of a host. Starts zeroed. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

enum { HP_MOST_CPUS = 8192 }; /* As in Linux. */

struct hp_set {
    uint64_t bits[HP_MOST_CPUS / 64];
};

#define HP_EACH_IN(number, set)                                        \
    for (size_t number = hp_set_next(set, 0); (number) < HP_MOST_CPUS; \
         (number) = hp_set_next(set, (number) + 1))

void hp_set_add(struct hp_set *set, size_t number);
bool hp_set_has(const struct hp_set *set, size_t number);
size_t hp_set_next(const struct hp_set *set, size_t from); /* The first from there on, or HP_MOST_CPUS. */
size_t hp_set_count(const struct hp_set *set);

/* The caller frees each of these. */
char *hp_set_text(const struct hp_set *set); /* "0-3,8" */
json_t *hp_set_json(const struct hp_set *set);
uint32_t *hp_set_array(const struct hp_set *set, size_t *count);
