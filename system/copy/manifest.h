/* Notes where the sources of a copy are, while they are listed. The receiver's side of this is guard.h. */
#pragma once

#include "protocol/base/buffer.h"
#include "system/copy/identity.h"

struct hp_manifest;

struct hp_manifest *hp_manifest_new(void);
void hp_manifest_free(struct hp_manifest *manifest);

/* A source that the user named: `file` itself, and whatever may come to be at `path` instead. Returns -1 with
 * errno set if the path cannot be followed. */
int hp_manifest_add_source(struct hp_manifest *manifest, const char *path, const struct statx *file);
/* A directory of the sources, with all that is or will be in it. */
void hp_manifest_add_directory(struct hp_manifest *manifest, const char *path, const struct statx *directory);

void hp_manifest_write(struct hp_manifest *manifest, struct hp_buffer *archive);
