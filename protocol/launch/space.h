/* One host's copy of a launch's key-value space.
 *
 * A put is seen by its own rank at once, and by the others after the next barrier. When all of the host's
 * ranks are at a barrier, their puts go to the meeting (meeting.h) in one message, and everyone's come back.
 * So a get never leaves its host. Of two puts of one key, the later barrier's wins, and then the higher
 * rank's.
 *
 * `local` is a rank's place among this host's. */
#pragma once

#include "protocol/error.h"
#include "protocol/frame.h"

enum {
    HP_LONGEST_KEY = 255,
    HP_LONGEST_VALUE = 64 << 10,
    HP_MOST_SHARED_BY_HOST = 16 << 20, /* At one barrier. */
    HP_LARGEST_SPACE = 256 << 20,
};

struct hp_space;

struct hp_space_owner {
    void (*send)(void *context, const Hp__Message *message); /* To the meeting. */
    /* A rank's wait is over. `failure` is NULL if it has passed the barrier. */
    void (*released)(void *context, size_t local, const struct hp_error *failure);
};

/* Copies `ranks`, which are this host's, out of `size` in all. */
struct hp_space *hp_space_new(const uint32_t *ranks, size_t count, size_t size,
                              const struct hp_space_owner *owner, void *context);
void hp_space_free(struct hp_space *space);

void hp_space_define(struct hp_space *space, const char *key, const char *value); /* Here only, at once. */
int hp_space_put(struct hp_space *space, size_t local, const char *key, const char *value,
                 struct hp_error *error);
/* NULL if there is no such key. Valid until the next change. */
const char *hp_space_get(const struct hp_space *space, size_t local, const char *key);

/* Brings a rank to the barrier, with a value to gather or NULL. Unless this fails, `released` follows. */
int hp_space_enter(struct hp_space *space, size_t local, const char *value, struct hp_error *error);
/* Within `released`: every rank's value, a line each. NULL if a rank brought none. */
const struct hp_buffer *hp_space_gathered(struct hp_space *space, struct hp_error *error);
void hp_space_leave(struct hp_space *space, size_t local); /* The rank has exited in good order. */

void hp_space_receive(struct hp_space *space, const Hp__Message *message); /* Ignores others' kinds. */
