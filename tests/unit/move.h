#pragma once

#include "protocol/link.h"

/* Carries one link's next output to another, in memory. Either may be NULL. Returns whether there was any. */
static inline bool move(struct hp_link *from, struct hp_link *to, hp_time now)
{
    size_t length = 0;
    const uint8_t *bytes = from && to ? hp_link_output(from, &length) : NULL;

    if (length == 0)
        return false;
    hp_buffer_add(hp_link_inbox(to), bytes, length);
    hp_link_sent(from, length);
    hp_link_received(to, now);
    return true;
}
