/* A file or link of a copy, on its way into the cursor's directory, by the rules of cp.
 * What fails returns -1, and has filled in the receiver's error. */
#pragma once

#include "system/copy/cursor.h"

struct hp_leaf;

/* With `follows_links`, a file goes where a link of that name leads; without, it replaces the link.
 * Returns NULL on failure. The cursor must not move while the leaf lasts. */
struct hp_leaf *hp_leaf_new(struct hp_cursor *cursor, const char *name, const Hp__Copy__Item *item,
                            bool follows_links);
void hp_leaf_free(struct hp_leaf *leaf); /* Drops it, unless it is finished. Accepts NULL. */

int hp_leaf_add_content(struct hp_leaf *leaf, const uint8_t *bytes, size_t length);
int hp_leaf_add_hole(struct hp_leaf *leaf, uint64_t size);
int hp_leaf_finish(struct hp_leaf *leaf);
