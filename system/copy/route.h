/* A route names a place in a way that all hosts agree on, wherever they mount its file system: an inode, and
 * the names that lead down from it. A place has one route from itself, and one from each directory above it
 * on the same file system. So whatever is renamed or replaced, some route still holds. */
#pragma once

#include <stddef.h>

#include "system/copy/identity.h"

struct hp_route {
    uint64_t key;          /* A hash of the inode number and the names. */
    uint64_t inode, stamp; /* Where it begins. */
};

struct hp_route hp_route_from(const struct statx *file);
struct hp_route hp_route_extend(struct hp_route route, const char *name);

/* The routes to one directory. Starts zeroed. */
struct hp_routes {
    struct statx directory;
    struct hp_route *at;
    size_t count;
};

/* Makes `routes` those to `directory`, which is called `name` in `parent`. The two may be one.
 * The last route is the directory's own. */
void hp_routes_descend(struct hp_routes *routes, const struct hp_routes *parent, const char *name,
                       const struct statx *directory);
void hp_routes_free(struct hp_routes *routes);

/* Opens a directory with O_PATH, and finds the routes to it: along `path` as written, and along its real
 * path. `visit`, unless NULL, sees each directory of the real path, from the root down. Returns the
 * descriptor, or -1 with errno set. The caller frees the routes in either case. */
typedef void hp_route_visitor(void *context, const char *path, const struct hp_routes *routes);
int hp_routes_open(struct hp_routes *routes, const char *path, hp_route_visitor *visit, void *context);
