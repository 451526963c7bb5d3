/* Connections that have yet to prove a secret. Each has a while to do so, and only so many may wait. */
#pragma once

#include <stdbool.h>

#include "protocol/base/list.h"

enum { HP_MOST_STRANGERS = 128 };

/* Set the callbacks, and zero the rest. */
struct hp_lobby {
    bool (*has_named_key)(const void *stranger);
    void (*turn_away)(void *stranger); /* Calls hp_lobby_leave. */
    struct hp_list strangers;
};

/* A part of each stranger. */
struct hp_lobby_place {
    struct hp_entry entry;
    struct hp_lobby *lobby;
    struct event *deadline;
};

/* Turns another away, if `most` are waiting. */
void hp_lobby_enter(struct hp_lobby *lobby, struct hp_lobby_place *place, void *stranger, size_t most);
void hp_lobby_leave(struct hp_lobby_place *place);
