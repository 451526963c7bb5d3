#include "agent/copy/destination.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "system/copy/identity.h"
#include "system/copy/path.h"

static char *path_of_marker(const char *destination, const char *marker)
{
    char *parent = hp_path_parent(destination), *path = hp_path_join(parent, marker);

    free(parent);
    return path;
}

static bool is_marked(const Hp__Copy__Order *order)
{
    char *path = path_of_marker(order->destination, order->marker);
    bool exists = access(path, F_OK) == 0;

    free(path);
    return exists;
}

int hp_destination_unmark(const char *destination, const char *marker)
{
    char *path = path_of_marker(destination, marker);
    int result = unlink(path) < 0 && errno != ENOENT ? -1 : 0;

    free(path);
    return result;
}

int hp_destination_find(struct hp_destination *destination, const Hp__Copy__Order *order,
                        struct hp_error *error)
{
    const char *path = order->destination;
    struct statx found;

    if (!*path)
        return hp_fail(error, HP__CODE__USAGE, "the destination is empty");
    int cause = hp_look(AT_FDCWD, path, 0, &found) < 0 ? errno : S_ISDIR(found.stx_mode) ? 0 : ENOTDIR;
    if (cause == 0 && !(order->is_one_directory && is_marked(order))) {
        destination->directory = hp_strdup(path);
    } else if (order->is_one_directory || (order->source_count == 1 && path[strlen(path) - 1] != '/')) {
        destination->directory = hp_path_parent(path);
        destination->name = hp_path_name(path);
        destination->needs_marker = order->is_one_directory && cause == ENOENT;
    } else {
        return hp_fail(error, HP__CODE__STOPPED, "cannot copy into %.300s: %s; make that directory first",
                       path, strerror(cause));
    }
    return 0;
}
