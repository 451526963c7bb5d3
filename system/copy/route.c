#include "system/copy/route.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "system/copy/path.h"
#include "system/os.h"

struct hp_route hp_route_from(const struct statx *file)
{
    return (struct hp_route){ hp_hash_number(0, file->stx_ino), file->stx_ino, hp_stamp_of(file) };
}

struct hp_route hp_route_extend(struct hp_route route, const char *name)
{
    if (strcmp(name, ".") != 0)
        route.key = hp_hash(hp_hash(route.key, "/", 1), name, strlen(name));
    return route;
}

void hp_routes_descend(struct hp_routes *routes, const struct hp_routes *parent, const char *name,
                       const struct statx *directory)
{
    size_t count = hp_device_of(directory) == hp_device_of(&parent->directory) ? parent->count : 0;
    struct hp_route *at = hp_alloc((count + 1) * sizeof *at);

    for (size_t i = 0; i < count; i++)
        at[i] = hp_route_extend(parent->at[i], name);
    at[count] = hp_route_from(directory);
    free(routes->at);
    routes->at = at;
    routes->count = count + 1;
    routes->directory = *directory;
}

void hp_routes_free(struct hp_routes *routes)
{
    free(routes->at);
    *routes = (struct hp_routes){ 0 };
}

/* Follows an absolute path, which must end at `end`. */
static int walk(struct hp_routes *routes, const char *path, const struct statx *end, hp_route_visitor *visit,
                void *context)
{
    struct hp_strings names = { 0 };
    struct hp_buffer prefix = { 0 };
    struct statx directory;
    int result = 0;

    hp_strings_add(&names, ""); /* The root's. */
    hp_strings_split(&names, path, "/");
    for (size_t i = 0; i < names.count && result == 0; i++) {
        hp_buffer_add_format(&prefix, "%s/", names.at[i]);
        if ((result = hp_look(AT_FDCWD, hp_buffer_text(&prefix), 0, &directory)) < 0)
            break;
        hp_routes_descend(routes, routes, names.at[i], &directory);
        if (visit)
            visit(context, hp_buffer_text(&prefix), routes);
    }
    if (result == 0 && !hp_is_same_file(&routes->directory, end)) {
        errno = ESTALE; /* Something on the way was renamed just now. */
        result = -1;
    }
    hp_buffer_free(&prefix);
    hp_strings_free(&names);
    return result;
}

static char *absolute(const char *path)
{
    char *here = *path == '/' ? hp_strdup("") : getcwd(NULL, 0);
    char *result = here ? hp_path_join(here, path) : NULL;

    free(here);
    return result;
}

int hp_routes_open(struct hp_routes *routes, const char *path, hp_route_visitor *visit, void *context)
{
    struct hp_routes as_written = { 0 };
    struct statx directory;
    char *written = NULL, *real = NULL;
    int fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);

    if (fd >= 0 && hp_look(fd, "", 0, &directory) == 0 && (written = absolute(path)) &&
        (real = realpath(path, NULL)) && walk(&as_written, written, &directory, NULL, NULL) == 0 &&
        walk(routes, real, &directory, visit, context) == 0) {
        routes->at = hp_realloc(routes->at, (routes->count + as_written.count) * sizeof *routes->at);
        for (size_t i = 0; i < as_written.count; i++)
            routes->at[routes->count++] = as_written.at[i];
    } else {
        hp_close(&fd);
    }
    hp_routes_free(&as_written);
    free(written);
    free(real);
    return fd;
}
