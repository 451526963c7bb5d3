/* The agent process: one event loop, which does the I/O for one protocol node. */
#pragma once

#include <event2/event.h>

#include "protocol/node.h"
#include "system/rendezvous.h"
#include "system/traits.h"

extern struct hp_agent {
    struct event_base *loop;
    struct hp_node *node;
    struct hp_traits traits;
} hp_agent;

/* Forks an agent, to which `fd` is given: see hp_door_prepare. */
int hp_agent_start(int fd, const struct hp_rendezvous *rendezvous, bool is_logins, struct hp_error *error);

/* Tells the node the time, and returns the node's. An event's callback begins with this. */
hp_time hp_agent_now(void);

/* Makes hp_agent.loop. A task may call it too, having closed the agent's descriptors. */
void hp_loop_open(void);

/* A persistent event on a descriptor, or a one-time timer for -1; not yet added. */
struct event *hp_event_new(int fd, short what, event_callback_fn callback, void *item);
void hp_event_want(struct event *event, bool wanted); /* Accepts NULL. */
void hp_event_after(struct event *timer, hp_time delay);
void hp_event_at(struct event *timer, hp_time due); /* By hp_clock. Does nothing for HP_NEVER. */
void hp_event_free(struct event **event);           /* Accepts NULL, and leaves NULL. */
void hp_event_close(struct event **event);          /* The same, and closes its descriptor. */

/* The next connection, non-blocking, or -1. When descriptors have run out, it is told `apology`, if that is
 * given, and closed: left waiting, it would keep the loop spinning. */
int hp_accept(int listener, const Hp__Message *apology);

void hp_random_bytes(void *bytes, size_t length);
