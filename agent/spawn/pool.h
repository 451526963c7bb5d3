/* The agent's side of its shepherds. A few are kept ready, so a command waits for no fork but its own. */
#pragma once

#include "protocol/error.h"
#include "system/talk.h"

struct hp_shepherd;

/* Gets the shepherd's messages, or NULL if it has died. After a Refusal, a Fate that says "alone", or NULL,
 * the shepherd is no longer the listener's. */
typedef void hp_shepherd_listener(void *item, const Hp__Message *message);

/* Takes `stdio`, also when it fails. */
struct hp_shepherd *hp_shepherd_hire(const Hp__Job *job, struct hp_fds stdio, hp_shepherd_listener *listener,
                                     void *item, struct hp_error *error);
void hp_shepherd_order(struct hp_shepherd *shepherd, uint8_t order);
/* It stays with whatever is still running, and discards what comes from `outputs`, which are taken. */
void hp_shepherd_release(struct hp_shepherd *shepherd, struct hp_fds outputs);

void hp_shepherds_warm_up(void);
