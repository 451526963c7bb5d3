/* What `hproxy copy` sends: entries, each a big-endian u16 length and an Item, and after a file's its
 * content.
 *
 *     archive = DESTINATION entry... END        entry = FILE content | LINK | FOLDER entry... END */
#pragma once

#include <sys/stat.h>

#include "protocol/base/buffer.h"
#include "protocol/copy.pb-c.h"

enum { HP_ITEM_PREFIX = 2 };

void hp_item_write(struct hp_buffer *out, const Hp__Item *item); /* Its strings are at most PATH_MAX long. */
size_t hp_item_length(const uint8_t *prefix);

/* Equal on all hosts that see this very file, unchanged. Device numbers are not. */
uint64_t hp_file_identity(const struct stat *file);
