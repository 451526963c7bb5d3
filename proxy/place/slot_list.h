/* What follows slot= in a rankfile. docs/placement.md has the grammar. */
#pragma once

#include "proxy/place/topology.h"

struct hp_numbering {
    enum hp_level unit; /* What a logical number counts: cores or threads. */
    bool physical;
};

bool hp_slot_list_is_valid(const char *list);
/* Adds the usable threads that a valid list names. A failure names the first part that has none. */
int hp_slot_list_select(const char *list, const Hp__Topology *topology, struct hp_numbering numbering,
                        struct hp_set *threads, struct hp_error *error);
