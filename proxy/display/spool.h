/* Output that is kept for later. All but the last block lies in one nameless temporary file, so that memory
 * does not grow with it. Failing to write that file is fatal. */
#pragma once

#include <stdbool.h>

#include "protocol/base/buffer.h"

/* Starts zeroed. */
struct hp_spool {
    struct hp_buffer offsets; /* In the file, of each full block. */
    struct hp_buffer tail;
};

void hp_spools_expect(size_t count); /* Chooses the block size; before the first is used. */

void hp_spool_add(struct hp_spool *spool, const uint8_t *bytes, size_t length);
bool hp_spool_is_empty(const struct hp_spool *spool);
/* Appends the block with that index to `into`. Returns false past the last. */
bool hp_spool_read(const struct hp_spool *spool, size_t index, struct hp_buffer *into);
int hp_spool_compare(const struct hp_spool *a, const struct hp_spool *b);
void hp_spool_clear(struct hp_spool *spool);
