/* The list of a copy's sources: the whole of an archive (archive.h) but for the files' content. */
#pragma once

#include "protocol/base/text.h"
#include "protocol/error.h"

/* A run of a file's content, and where it belongs among the items. */
struct hp_extent {
    const char *path;
    uint64_t stamp;
    uint64_t offset, length; /* In the file. */
    size_t items_before;     /* In bytes, as is the next. */
    uint64_t content_before;
};

/* Starts zeroed. */
struct hp_listing {
    struct hp_buffer manifest, items;
    struct hp_extent *extents;
    size_t extent_count;
    uint64_t content_size;
    struct hp_strings paths; /* Those of the extents. */
    uint64_t version;        /* A hash of all names and stamps. */
    bool is_one_directory;
};

int hp_listing_make(struct hp_listing *listing, char *const *sources, size_t count, struct hp_error *error);
void hp_listing_free(struct hp_listing *listing); /* Also after a failure. */

/* Fails, naming a source and the reason. */
int hp_cannot_copy(const char *path, const char *why, struct hp_error *error);
#define HP_SOURCE_CHANGED "it changed during the copy; copy it again once it is at rest"
#define HP_SIZE_IS_FALSE "its size is not what it holds, as in /proc; write it to a file first"
