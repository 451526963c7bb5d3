/* The receiving end of a copy: it writes an archive (archive.h) as that arrives, and trusts none of it.
 * It stops at the first failure, and keeps the files that were whole by then. */
#pragma once

#include <stdbool.h>

#include "protocol/base/buffer.h"
#include "protocol/copy.pb-c.h"
#include "protocol/error.h"

enum { HP_UNPACKER_DESCRIPTORS = 2 }; /* The most that a confined one holds between calls. */

struct hp_unpack_options {
    const char *directory;
    const char *name;   /* For the only source, in place of its own; or NULL. */
    const char *marker; /* An empty file to make before a source directory's copy is made; or NULL. */
    bool preserves;     /* Modes and times, as with cp -p. */
    /* Nothing is written outside the directory, since no link is followed, there or in its own place. It
     * is made if need be. */
    bool is_confined;
    Hp__Copy__Doubt *const *doubts; /* From earlier attempts: see guard.h. */
    size_t doubt_count;
};

struct hp_unpacker;

struct hp_unpacker *
hp_unpacker_new(const struct hp_unpack_options *options); /* Borrows what they point to. */
void hp_unpacker_free(struct hp_unpacker *unpacker);      /* Drops an unfinished file. Accepts NULL. */

/* Takes what it can use from `input`. Returns 1 if the archive is complete, and 0 if it needs more. After -1,
 * with `error` filled in, it must not be called again. */
int hp_unpack(struct hp_unpacker *unpacker, struct hp_buffer *input, struct hp_error *error);

/* After a failure: the doubt that another attempt may settle, or NULL. */
const Hp__Copy__Doubt *hp_unpacker_doubt(const struct hp_unpacker *unpacker);
