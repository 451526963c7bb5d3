#pragma once

#include <stdio.h>
#include <sys/mman.h>

#include "system/os.h"
#include "tests/unit/unit.h"

/* A path that holds these bytes until the next call. */
static inline const char *file_with(const char *bytes, size_t length)
{
    static char path[32];
    static int fd = -1;

    hp_close(&fd);
    fd = memfd_create("test", 0);
    assert_int_equal(hp_write_all(fd, bytes, length), 0);
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    return path;
}
