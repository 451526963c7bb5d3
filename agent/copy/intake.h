/* An archive (system/archive.h) as it arrives. */
#pragma once

#include "protocol/base/buffer.h"
#include "protocol/copy.pb-c.h"
#include "protocol/error.h"

/* Set the descriptors, and zero the rest. */
struct hp_intake {
    int fd;
    int stop_fd; /* Reading fails once this is readable. May be -1. */
    struct hp_buffer unread;
};

/* The next item, which the caller frees; or NULL, with `error` filled in. Its name, unless it is the
 * destination's, cannot lead out of a folder. */
Hp__Item *hp_intake_item(struct hp_intake *intake, struct hp_error *error);

/* Moves `size` bytes of content to `fd`, or drops them if that is -1. If it is the writing that fails, errno
 * says why and `error` is left alone. */
int hp_intake_content(struct hp_intake *intake, uint64_t size, int fd, struct hp_error *error);
