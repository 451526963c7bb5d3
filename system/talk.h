/* Frames between processes of one host, for those that have no event loop. Descriptors can ride along. */
#pragma once

#include "protocol/frame.h"

enum { HP_MOST_PASSED_FDS = 3 };

struct hp_fds {
    int at[HP_MOST_PASSED_FDS];
    size_t count;
};

/* Set `fd`, and zero the rest. */
struct hp_talk {
    int fd;
    struct hp_buffer inbox;
    size_t handed_out;
    struct hp_fds passed; /* Received, and the caller's to close. */
};

int hp_talk_send(int fd, const Hp__Message *message);

/* The next frame, valid until the next call. Returns 1, or 0 at the end, or -1 with errno set: to EAGAIN if
 * `wait` is false and no whole frame has come. */
int hp_talk_receive(struct hp_talk *talk, struct hp_frame *frame, bool wait);
/* The same for a message, which the caller frees. Returns NULL when there is none. */
Hp__Message *hp_talk_receive_message(struct hp_talk *talk, bool wait);
void hp_talk_close(struct hp_talk *talk);

/* A send that never waits. Closes `fds` once they have gone. */
ssize_t hp_send_with_fds(int fd, const void *bytes, size_t length, struct hp_fds *fds);
void hp_fds_close(struct hp_fds *fds);
