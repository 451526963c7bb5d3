/* The sources of a copy, as an archive (system/archive.h) that can be read at any offset. Only the list of
 * files is held in memory. */
#pragma once

#include "protocol/error.h"

struct hp_pack;

/* Looks at every source first. Returns NULL, with `error` filled in, if one cannot be copied. */
struct hp_pack *hp_pack_new(char *const *sources, size_t count, const char *destination,
                            struct hp_error *error);
void hp_pack_free(struct hp_pack *pack); /* Accepts NULL. */

uint64_t hp_pack_size(const struct hp_pack *pack);
/* Fails if a file is no longer as it was, so that no host gets a mixture of two versions. */
int hp_pack_read(struct hp_pack *pack, uint64_t offset, uint8_t *bytes, size_t length,
                 struct hp_error *error);
