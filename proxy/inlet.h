/* Our stdin, read only as far as the agent gives credit. */
#pragma once

#include <poll.h>

#include "protocol/link.h"

/* Starts zeroed. */
struct hp_inlet {
    uint64_t sent, limit;
    bool ended;
    int error;
};

void hp_inlet_credit(struct hp_inlet *inlet,
                     const struct hp_frame *frame); /* An ACK or END from the agent. */

/* What to wait for; fd is -1 if nothing. May bring `deadline` forward. */
struct pollfd hp_inlet_poll(const struct hp_inlet *inlet, hp_time *deadline);
void hp_inlet_read(struct hp_inlet *inlet, struct hp_link *agent);
