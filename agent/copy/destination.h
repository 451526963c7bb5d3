/* Where the sources of a copy go on this host, by the rules of cp -r.
 *
 * A directory that is copied to a new name takes that name; if the name is a directory already, it goes
 * inside. On a shared file system, the first host would make the directory and the others copy into it. So a
 * host first makes the order's marker, an empty file beside the directory, by which the others know that the
 * directory is this copy's own. The caller has the marker removed when all hosts are done. */
#pragma once

#include <stdbool.h>

#include "protocol/copy.pb-c.h"
#include "protocol/error.h"

struct hp_destination {
    char *directory;
    char *name;        /* For the only source, in place of its own; or NULL. */
    bool needs_marker; /* The name is that of a directory to be made. */
};

/* Fills in `destination`, which starts zeroed, and whose strings the caller frees. */
int hp_destination_find(struct hp_destination *destination, const Hp__Copy__Order *order,
                        struct hp_error *error);

int hp_destination_unmark(const char *destination, const char *marker); /* Succeeds if it is not there. */
