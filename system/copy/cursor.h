/* Where the receiver of a copy stands in its destination. It goes down by single names and follows no link,
 * so it stays inside. It holds one descriptor at any depth, and changes nothing that the guard claims. What
 * fails returns -1, and has filled in the error. */
#pragma once

#include "protocol/base/buffer.h"
#include "protocol/error.h"
#include "system/copy/directory.h"
#include "system/copy/guard.h"

/* What the cursors of one copy share. */
struct hp_receiver {
    struct hp_guard guard;
    bool preserves; /* Modes and times, as with cp -p. */
    struct hp_error error;
    struct hp_claim refusal; /* The claim that caused the error, if one did. */
};

/* Set `receiver`, and zero the rest. */
struct hp_cursor {
    struct hp_receiver *receiver;
    struct hp_cursor_level *level;
    struct hp_buffer path; /* For messages. */
};

int hp_cursor_open(struct hp_cursor *cursor, const char *path);
int hp_cursor_make_and_open(struct hp_cursor *cursor, const char *path); /* As mkdir -p. */
void hp_cursor_close(struct hp_cursor *cursor); /* At any depth, and also after a failure. */

/* Goes into the copy of a directory. If that must be made, an empty file `marker` is made first, unless NULL.
 */
int hp_cursor_enter(struct hp_cursor *cursor, const char *name, const Hp__Copy__Item *item,
                    const char *marker);
int hp_cursor_leave(struct hp_cursor *cursor); /* The directory gets its final mode and times. */

struct hp_directory *hp_cursor_directory(const struct hp_cursor *cursor);

/* `file` is what has that name now, or NULL. The first fails if the name belongs to the sources. */
int hp_cursor_check(struct hp_cursor *cursor, const char *name, const struct statx *file);
bool hp_cursor_sees(const struct hp_cursor *cursor, const struct statx *file, uint64_t senders_stamp);

/* Says why that name cannot be written. An empty one is the cursor's directory. */
int hp_cursor_fail(struct hp_cursor *cursor, const char *name, const char *why);
