/* The sources of a copy, as an archive (archive.h) that can be read at any offset. Only the list of files is
 * held in memory. A link that is named as a source is followed, and one inside a directory is kept. */
#pragma once

#include <stdbool.h>

#include "protocol/error.h"

struct hp_pack;

/* Looks at every source first. Returns NULL, with `error` filled in, if one cannot be copied. */
struct hp_pack *hp_pack_new(char *const *sources, size_t count, struct hp_error *error);
void hp_pack_free(struct hp_pack *pack); /* Accepts NULL. */

bool hp_pack_is_one_directory(const struct hp_pack *pack);
uint64_t hp_pack_version(const struct hp_pack *pack); /* Equal for two packs of the same, unchanged files. */

void hp_pack_prepend(struct hp_pack *pack, const void *message); /* Before the first read. */
uint64_t hp_pack_size(const struct hp_pack *pack);
/* Fails if a file is no longer as it was listed, so that no receiver gets a mixture of two versions. */
int hp_pack_read(struct hp_pack *pack, uint64_t offset, uint8_t *bytes, size_t length,
                 struct hp_error *error);
