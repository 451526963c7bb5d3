#include "system/copy/manifest.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "system/copy/archive.h"
#include "system/copy/path.h"
#include "system/copy/route.h"

/* The routes to the sources on one file system. */
struct table {
    uint64_t device;
    struct hp_file_system file_system;
    struct hp_route *routes;
    size_t count;
};

struct hp_manifest {
    struct table *tables;
    size_t count;
    char *parent; /* Of the latest source. The next one is usually beside it. */
    struct hp_routes to_parent;
};

struct hp_manifest *hp_manifest_new(void)
{
    return hp_alloc(sizeof(struct hp_manifest));
}

void hp_manifest_free(struct hp_manifest *manifest)
{
    for (size_t i = 0; i < manifest->count; i++)
        free(manifest->tables[i].routes);
    free(manifest->tables);
    free(manifest->parent);
    hp_routes_free(&manifest->to_parent);
    free(manifest);
}

static struct table *table_for(struct hp_manifest *manifest, const char *path, const struct statx *directory)
{
    for (size_t i = 0; i < manifest->count; i++)
        if (manifest->tables[i].device == hp_device_of(directory))
            return &manifest->tables[i];
    manifest->tables = hp_grow(manifest->tables, manifest->count, sizeof *manifest->tables);
    manifest->tables[manifest->count] = (struct table){ .device = hp_device_of(directory),
                                                        .file_system = hp_file_system_of(path, directory) };
    return &manifest->tables[manifest->count++];
}

static void add_route(struct table *table, struct hp_route route)
{
    table->routes = hp_grow(table->routes, table->count, sizeof *table->routes);
    table->routes[table->count++] = route;
}

void hp_manifest_add_directory(struct hp_manifest *manifest, const char *path, const struct statx *directory)
{
    add_route(table_for(manifest, path, directory), hp_route_from(directory));
}

/* Returns the table of the directory that holds `path`, or NULL. */
static struct table *add_routes_to(struct hp_manifest *manifest, const char *path)
{
    struct hp_routes *routes = &manifest->to_parent;
    char *parent = hp_path_parent(path);
    bool is_known = manifest->parent && strcmp(manifest->parent, parent) == 0;

    free(manifest->parent);
    manifest->parent = parent;
    if (!is_known) {
        hp_routes_free(routes);
        int fd = hp_routes_open(routes, parent, NULL, NULL);
        if (fd < 0)
            return NULL;
        close(fd);
    }
    struct table *table = table_for(manifest, parent, &routes->directory);
    char *name = hp_path_name(path);
    for (size_t i = 0; i < routes->count; i++)
        add_route(table, hp_route_extend(routes->at[i], name));
    free(name);
    return table;
}

int hp_manifest_add_source(struct hp_manifest *manifest, const char *path, const struct statx *file)
{
    struct table *table = add_routes_to(manifest, path);
    struct statx named;

    if (!table || hp_look(AT_FDCWD, path, AT_SYMLINK_NOFOLLOW, &named) < 0)
        return -1;
    if (!S_ISREG(
            named.stx_mode)) { /* A link, or a name such as ".", has another name that is the real one. */
        char *real = realpath(path, NULL);
        table = real ? add_routes_to(manifest, real) : NULL;
        free(real);
    }
    if (table && S_ISREG(file->stx_mode))
        add_route(table, hp_route_from(file));
    return table ? 0 : -1;
}

static int compare_keys(const void *a, const void *b)
{
    return HP_ORDER(((const struct hp_route *)a)->key, ((const struct hp_route *)b)->key);
}

static int compare_inodes(const void *a, const void *b)
{
    return HP_ORDER(((const struct hp_route *)a)->inode, ((const struct hp_route *)b)->inode);
}

static void describe(struct table *table, Hp__Copy__Manifest__FileSystem *out)
{
    hp__copy__manifest__file_system__init(out);
    out->id = table->file_system.id;
    out->is_local = table->file_system.is_local;
    out->routes = hp_alloc(table->count * sizeof *out->routes);
    out->inodes = hp_alloc(table->count * sizeof *out->inodes);
    out->stamps = hp_alloc(table->count * sizeof *out->stamps);

    qsort(table->routes, table->count, sizeof *table->routes, compare_keys);
    for (size_t i = 0; i < table->count; i++)
        if (i == 0 || table->routes[i].key != table->routes[i - 1].key)
            out->routes[out->n_routes++] = table->routes[i].key;

    qsort(table->routes, table->count, sizeof *table->routes, compare_inodes);
    for (size_t i = 0; i < table->count; i++) {
        if (i == 0 || table->routes[i].inode != table->routes[i - 1].inode) {
            out->inodes[out->n_inodes++] = table->routes[i].inode;
            out->stamps[out->n_stamps++] = table->routes[i].stamp;
        }
    }
}

void hp_manifest_write(struct hp_manifest *manifest, struct hp_buffer *archive)
{
    Hp__Copy__Manifest *message = hp_alloc(sizeof *message);

    hp__copy__manifest__init(message);
    message->n_file_systems = manifest->count;
    message->file_systems = hp_alloc(manifest->count * sizeof(void *));
    for (size_t i = 0; i < manifest->count; i++) {
        message->file_systems[i] = hp_alloc(sizeof *message->file_systems[i]);
        describe(&manifest->tables[i], message->file_systems[i]);
    }
    hp_archive_add(archive, message);
    hp__copy__manifest__free_unpacked(message, NULL);
}
