/* Frames over a byte stream. The owner sends and receives frames; the carrier moves the bytes.
 *
 * Control frames go ahead of stream data, and each kind stays in order. Equal frames queued one after the
 * other travel as one, so a request for many hosts crosses a link once, and equal results merge going up. */
#pragma once

#include "protocol/base/timer.h"
#include "protocol/error.h"
#include "protocol/frame.h"

#define HP_BEAT_INTERVAL HP_SECOND
#define HP_QUIET_AFTER (2 * HP_SECOND)
enum { HP_SPARE_BACKLOG = 32 << 20 };

struct hp_link;

/* Any of these may free the link. */
struct hp_link_owner {
    void (*opened)(void *owner, const char *address); /* Only for links that the owner had dialled. */
    /* `message` is the frame's, if the path is empty and there is one. It is freed afterwards. */
    void (*received)(void *owner, const struct hp_frame *frame, const Hp__Message *message,
                     struct hp_path *path);
    void (*closed)(void *owner, const struct hp_error *error);
};

struct hp_link_carrier {
    void (*wake)(void *carrier); /* There is output. Must not call back before it returns. */
    /* The link is about to be freed: send what can be sent at once, and let go. */
    void (*close)(void *carrier);
    /* Whether the peer's kernel still acknowledges what we send. */
    bool (*kernel_answers)(void *carrier);
};

/* ---- For the owner */

struct hp_link *hp_link_new(const struct hp_link_owner *callbacks, void *owner);
void hp_link_hand_to(struct hp_link *link, const struct hp_link_owner *callbacks, void *owner);
void hp_link_free(struct hp_link *link); /* Accepts NULL. */

void hp_link_send(struct hp_link *link, const struct hp_frame *frame, const struct hp_path *path);
void hp_link_send_message(struct hp_link *link, uint64_t id, const Hp__Message *message);
void hp_link_send_trailer(struct hp_link *link, uint64_t id, const Hp__Message *message);
/* For what only informs, and has no window: it is dropped if more than HP_SPARE_BACKLOG would be waiting. */
void hp_link_send_if_room(struct hp_link *link, const struct hp_frame *frame);
/* From now on the link closes if the peer speaks on while it leaves a great many orders unread. */
void hp_link_distrust(struct hp_link *link);

/* Each end calls one of these once a beat, and learns how its peer is. The dialled end sends a heartbeat,
 * whose acknowledgement shows it that the other's host lives. The dialling end, which has many links, sends
 * one only to tell `word`, or to test the kernel of a peer that has missed a beat. */
Hp__Report__Health hp_link_beat(struct hp_link *link, hp_time now);
Hp__Report__Health hp_link_listen(struct hp_link *link, hp_time now, hp_time word);
void hp_link_reset_clock(struct hp_link *link, hp_time now);        /* As if the peer had just spoken. */
hp_time hp_link_quiet_for(const struct hp_link *link, hp_time now); /* Since the last byte. */
hp_time hp_link_cut_for(const struct hp_link *link, hp_time now);   /* Since its kernel last answered. */
Hp__Traffic hp_link_traffic(const struct hp_link *link);            /* Without the round trip. */

/* ---- For the carrier */

void hp_link_carry(struct hp_link *link, const struct hp_link_carrier *callbacks, void *carrier);
void hp_link_opened(struct hp_link *link, hp_time now, const char *address);
/* The link lets go of the carrier without calling its `close`. */
void hp_link_closed(struct hp_link *link, const struct hp_error *error);

/* Where to put input. Follow with hp_link_received, which may end in the carrier's `close`. */
struct hp_buffer *hp_link_inbox(struct hp_link *link);
void hp_link_received(struct hp_link *link, hp_time now);

/* The next bytes to send. Those not reported as sent are offered again, unchanged. */
const uint8_t *hp_link_output(struct hp_link *link, size_t *length);
void hp_link_sent(struct hp_link *link, size_t length);
