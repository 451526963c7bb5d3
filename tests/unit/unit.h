/* cmocka, with what it needs before it, and seeded chance for tests of properties. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "protocol/base/memory.h"

#define TEST(name) static void name(__attribute__((unused)) void **state)

static inline size_t random_below(unsigned *seed, size_t limit)
{
    return (size_t)rand_r(seed) % limit;
}

/* The byte at `offset` of a stream in which a slip shows. */
static inline uint8_t byte_at(uint64_t offset)
{
    return (uint8_t)(offset % 251);
}
