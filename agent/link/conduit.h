/* A reliable stream of bytes, driven by the event loop: a socket, or an RDMA connection. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "protocol/error.h"

struct hp_conduit_user {
    void (*received)(void *user, const uint8_t *bytes, size_t length); /* May close the conduit. */
    void (*has_room)(void *user);                                      /* May not. */
    void (*ended)(void *user, const struct hp_error *error);           /* Must. */
    /* Asked by sockets only: where the next bytes would save the user a copy, or NULL. */
    uint8_t *(*place_for)(void *user, size_t length);
};

struct hp_conduit;

/* None of these calls the user back before it returns. */
struct hp_conduit_kind {
    /* Returns how many bytes it took. If not all, `has_room` follows. After a failure it discards them. */
    size_t (*send)(struct hp_conduit *conduit, const uint8_t *bytes, size_t length);
    /* Whether the peer's kernel or adapter still acknowledges what we send. Asked once a heartbeat. */
    bool (*peer_answers)(struct hp_conduit *conduit);
    void (*close)(struct hp_conduit *conduit); /* Frees it. What it has taken is still sent. */
};

/* Whoever gets a new one fills in `callbacks` and `user` before the loop's next turn. */
struct hp_conduit {
    const struct hp_conduit_kind *kind;
    const struct hp_conduit_user *callbacks;
    void *user;
};
