#include "system/copy/guard.h"

#include <stdlib.h>

#include "system/copy/path.h"

static int compare_numbers(const void *a, const void *b)
{
    return HP_ORDER(*(const uint64_t *)a, *(const uint64_t *)b);
}

static const uint64_t *find(uint64_t number, const uint64_t *numbers, size_t count)
{
    return count > 0 ? bsearch(&number, numbers, count, sizeof number, compare_numbers) : NULL;
}

/* NULL if no route begins at that inode. */
static const uint64_t *listed_stamp(const Hp__Copy__Manifest__FileSystem *source, uint64_t inode)
{
    const uint64_t *found = find(inode, source->inodes, HP_MIN(source->n_inodes, source->n_stamps));

    return found ? &source->stamps[found - source->inodes] : NULL;
}

static bool are_distinct(const struct hp_guard *guard, const Hp__Copy__Manifest__FileSystem *source,
                         struct hp_file_system destination)
{
    if (source->is_local && destination.is_local)
        return source->id != destination.id;
    for (size_t i = 0; i < guard->doubt_count; i++) {
        const Hp__Copy__Doubt *doubt = guard->doubts[i];
        if (doubt->source_file_system != source->id || doubt->destination_file_system != destination.id)
            continue;
        const uint64_t *stamp = listed_stamp(source, doubt->inode);
        if (stamp && *stamp == doubt->listed_stamp)
            return true;
    }
    return false;
}

static struct hp_claim claim_by(const struct hp_guard *guard, struct hp_file_system destination,
                                struct hp_route route)
{
    struct hp_claim claim = { HP_NOT_SOURCE, HP__COPY__DOUBT__INIT };

    for (size_t i = 0; i < guard->manifest->n_file_systems; i++) {
        const Hp__Copy__Manifest__FileSystem *source = guard->manifest->file_systems[i];
        const uint64_t *stamp = listed_stamp(source, route.inode);
        if (!stamp || !find(route.key, source->routes, source->n_routes) ||
            are_distinct(guard, source, destination))
            continue;
        bool is_certain = *stamp == route.stamp || (source->is_local && destination.is_local);
        claim.kind = is_certain ? HP_SOURCE : HP_MAYBE_SOURCE;
        claim.doubt.source_file_system = source->id;
        claim.doubt.destination_file_system = destination.id;
        claim.doubt.inode = route.inode;
        claim.doubt.listed_stamp = *stamp;
        break;
    }
    return claim;
}

/* Moves the position down to the directory at `path`, which those routes lead to. */
static void arrive(const struct hp_guard *guard, struct hp_position *position, const char *path,
                   const struct hp_routes *routes)
{
    if (position->device != hp_device_of(&routes->directory)) { /* A mount hides what is beneath it. */
        position->device = hp_device_of(&routes->directory);
        position->file_system = hp_file_system_of(path, &routes->directory);
        position->claim.kind = HP_NOT_SOURCE;
    }
    for (size_t i = 0; i < routes->count && position->claim.kind == HP_NOT_SOURCE; i++)
        position->claim = claim_by(guard, position->file_system, routes->at[i]);
}

/* Keeps only the routes that may yet lead into a source, or a deep tree would cost its depth squared. */
static void prune(const struct hp_guard *guard, struct hp_position *position)
{
    struct hp_routes *routes = &position->routes;
    size_t kept = 0;

    for (size_t i = 0; i < routes->count && position->claim.kind == HP_NOT_SOURCE; i++) {
        bool is_listed = false;
        for (size_t j = 0; j < guard->manifest->n_file_systems && !is_listed; j++)
            is_listed = listed_stamp(guard->manifest->file_systems[j], routes->at[i].inode) != NULL;
        if (is_listed)
            routes->at[kept++] = routes->at[i];
    }
    routes->count = kept;
}

struct descent {
    const struct hp_guard *guard;
    struct hp_position *position;
};

static void visit(void *context, const char *path, const struct hp_routes *routes)
{
    struct descent *descent = context;

    arrive(descent->guard, descent->position, path, routes);
}

int hp_guard_open(const struct hp_guard *guard, struct hp_position *position, const char *path)
{
    int fd = hp_routes_open(&position->routes, path, visit, &(struct descent){ guard, position });

    if (fd >= 0) {
        arrive(guard, position, path, &position->routes); /* The routes as written are new. */
        prune(guard, position);
    }
    return fd;
}

void hp_guard_descend(const struct hp_guard *guard, struct hp_position *position,
                      const struct hp_position *parent, const char *name, int fd,
                      const struct statx *directory, bool is_new)
{
    char *path = hp_path_of_fd(fd, "");

    *position = *parent;
    position->routes.at = NULL;
    hp_routes_descend(&position->routes, &parent->routes, name, directory);
    position->routes.count -= is_new;
    arrive(guard, position, path, &position->routes);
    prune(guard, position);
    free(path);
}

struct hp_claim hp_guard_claim(const struct hp_guard *guard, const struct hp_position *position,
                               const char *name, const struct statx *file)
{
    struct hp_claim claim = position->claim;

    for (size_t i = 0; i < position->routes.count && claim.kind == HP_NOT_SOURCE; i++)
        claim = claim_by(guard, position->file_system, hp_route_extend(position->routes.at[i], name));
    if (file && claim.kind == HP_NOT_SOURCE)
        claim = claim_by(guard, position->file_system, hp_route_from(file));
    return claim;
}

bool hp_guard_may_be_shared(const struct hp_guard *guard, const struct hp_position *position)
{
    for (size_t i = 0; i < guard->manifest->n_file_systems; i++)
        if (!are_distinct(guard, guard->manifest->file_systems[i], position->file_system))
            return true;
    return false;
}
