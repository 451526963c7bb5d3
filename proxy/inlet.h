/* Our stdin, read only as far as the agent gives credit. */
#pragma once

#include <poll.h>

#include "protocol/link.h"

/* Starts zeroed. */
struct hp_inlet {
    uint64_t sent, limit;
    bool ended, widened;
    int error;
    bool is_given, all_given; /* The input is what is put in `given`, and stdin is not read. */
    struct hp_buffer given;
};

/* Hosts that start late need stdin from its beginning, so it must all fit in the agent's window. This reads
 * it before anything has started, and is fatal if it is too long. */
void hp_inlet_read_whole(struct hp_inlet *inlet);

/* Takes an ACK or END from the agent. */
void hp_inlet_credit(struct hp_inlet *inlet, const struct hp_frame *frame);
void hp_inlet_send_given(struct hp_inlet *inlet, struct hp_link *agent);

/* What to wait for; fd is -1 if nothing. May bring `deadline` forward. */
struct pollfd hp_inlet_poll(const struct hp_inlet *inlet, hp_time *deadline);
void hp_inlet_read(struct hp_inlet *inlet, struct hp_link *agent);
/* The same, for a caller that passes it on, and keeps `sent` and `ended`. Returns -1 if nothing came. */
ssize_t hp_inlet_take(struct hp_inlet *inlet, const uint8_t **taken);
