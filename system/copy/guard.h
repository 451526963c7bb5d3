/* Keeps the receiver of a copy from writing to the sources, which it may share with the sender.
 *
 * The manifest lists the routes (route.h) to each source. A place belongs to the sources if it, or a
 * directory above it, has one of those routes. That depends on no content, time or device number, so it stays
 * true while the sources change, and holds between the clients and the server of a network file system.
 *
 * Two file systems may use the same inode number. They are taken for one until there is proof that they are
 * two: both are local, and have different ids; or a doubt has been settled. A doubt arises when the inode at
 * which a route begins has another stamp here than in the manifest. If a later manifest still gives that
 * stamp, the sender's inode had it all along, and so the receiver saw another. */
#pragma once

#include "protocol/copy.pb-c.h"
#include "system/copy/route.h"

/* Borrows all that it points to. */
struct hp_guard {
    const Hp__Copy__Manifest *manifest;
    Hp__Copy__Doubt *const *doubts; /* Raised before that manifest was made. */
    size_t doubt_count;
};

/* Whether a place belongs to the sources. */
struct hp_claim {
    enum { HP_NOT_SOURCE, HP_MAYBE_SOURCE, HP_SOURCE } kind;
    Hp__Copy__Doubt doubt; /* For HP_MAYBE_SOURCE. */
};

/* What the guard knows of one of the receiver's directories. Starts zeroed. Free its routes. */
struct hp_position {
    struct hp_routes routes;
    uint64_t device;
    struct hp_file_system file_system;
    struct hp_claim claim;
};

/* Opens a directory with O_PATH. Returns the descriptor, or -1 with errno set. */
int hp_guard_open(const struct hp_guard *guard, struct hp_position *position, const char *path);
/* Finds the position of `directory`, which `fd` has open, and which is called `name` in `parent`. The inode
 * number of one that `is_new`, having just been made by the caller, means nothing. */
void hp_guard_descend(const struct hp_guard *guard, struct hp_position *position,
                      const struct hp_position *parent, const char *name, int fd,
                      const struct statx *directory, bool is_new);

/* The claim on a name in a directory. `file` is what has that name now, or NULL. */
struct hp_claim hp_guard_claim(const struct hp_guard *guard, const struct hp_position *position,
                               const char *name, const struct statx *file);
/* Whether the directory's file system may be one of the sender's, so that equal stamps mean one file. */
bool hp_guard_may_be_shared(const struct hp_guard *guard, const struct hp_position *position);
