/* A pipe, a socket or a pair of pipes in the event loop, with a buffer each way. Starts zeroed. */
#pragma once

#include <stdbool.h>

#include "agent/agent.h"

struct hp_channel {
    struct hp_buffer inbox, outbox;
    bool ended;  /* Nothing more will be read. */
    bool broken; /* Nothing more can be written; the outbox is discarded. */

    struct event *reader, *writer;
    void (*changed)(void *item);
    void *item;
};

/* Takes the descriptors, which may be equal, or -1. `changed` may be NULL; the loop calls it after each read,
 * and after each write that had to wait. It may close the channel. */
void hp_channel_open(struct hp_channel *channel, int read_fd, int write_fd, void (*changed)(void *item),
                     void *item);
bool hp_channel_is_open(const struct hp_channel *channel);
bool hp_channel_read(struct hp_channel *channel);  /* Ahead of the loop. Returns whether anything came. */
void hp_channel_flush(struct hp_channel *channel); /* Writes what it can, and leaves the rest to the loop. */
void hp_channel_close(struct hp_channel *channel); /* Accepts a closed one. */
