/* Where the sources of a copy go, by the rules of cp -r. */
#pragma once

#include "protocol/copy.pb-c.h"
#include "protocol/error.h"

struct hp_destination {
    char *folder;
    char *name; /* For the only source, in place of its own; or NULL. */
};

/* Fills in `destination`, which starts zeroed, and whose strings the caller frees. `first` is the item that
 * follows `wanted`. */
int hp_destination_find(struct hp_destination *destination, const Hp__Item *wanted, const Hp__Item *first,
                        struct hp_error *error);
