/* Where the hosts of a launch meet for a barrier: it joins their shares into one broadcast, and passes on
 * that a rank is gone. It keeps nothing from one barrier to the next. */
#pragma once

#include "protocol/error.h"
#include "protocol/frame.h"

/* Set `hosts`, to how many have ranks, and zero the rest. */
struct hp_meeting {
    size_t hosts, arrived;
    struct hp_buffer shares;
    bool has_absence;
    uint64_t last_passable;
};

/* Takes a message from a host's space, and adds to `broadcast` the frames that every host is to get. Ignores
 * other kinds. Fails if the barrier carries too much. */
int hp_meeting_receive(struct hp_meeting *meeting, const char *host, const Hp__Message *message,
                       struct hp_buffer *broadcast, struct hp_error *error);
void hp_meeting_close(struct hp_meeting *meeting);
