/* What a copy sends, in either direction: messages of protocol/copy.proto, each after its length as a
 * big-endian u32, and between them the files' content.
 *
 *     archive = Manifest entry... END
 *     entry   = FILE content (HOLE content)... | LINK | DIRECTORY entry... END
 *
 * A file is complete when its content and holes add up to its size. */
#pragma once

#include <time.h>

#include "protocol/base/buffer.h"
#include "protocol/copy.pb-c.h"
#include "protocol/error.h"

void hp_archive_add(struct hp_buffer *archive, const void *message); /* Of any type. */

/* Takes the first message, which the caller frees. Returns NULL if it is not all there yet; or, with `error`
 * filled in, if it is not of that type. */
void *hp_archive_take(struct hp_buffer *archive, const ProtobufCMessageDescriptor *type,
                      struct hp_error *error);

int hp_archive_reject(struct hp_error *error); /* Fails, saying that this is no archive. */

void hp_item_times(const Hp__Copy__Item *item, struct timespec times[2]); /* As utimensat wants them. */
