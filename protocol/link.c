#include "protocol/link.h"

#include <stdlib.h>

enum { SMALL_BULK = 8 << 10, MOST_UNREAD_ORDERS = 256 << 20 };

struct queue {
    struct hp_buffer frames;
    size_t last_size; /* Of the last frame, while it can still be merged into. */
};

struct hp_link {
    const struct hp_link_owner *owner_callbacks;
    void *owner;
    const struct hp_link_carrier *carrier_callbacks;
    void *carrier;

    struct hp_buffer inbox;
    struct queue control, bulk;
    struct queue *sending;
    size_t offered; /* Whole frames at the front of `sending`, which nothing may overtake. */

    uint64_t sent, received;
    bool distrusted, timed, delivering, freed;
    hp_time heard_at, answered_at, beat_at, last_word;
};

struct hp_link *hp_link_new(const struct hp_link_owner *callbacks, void *owner)
{
    struct hp_link *link = hp_alloc(sizeof *link);

    hp_link_hand_to(link, callbacks, owner);
    return link;
}

void hp_link_hand_to(struct hp_link *link, const struct hp_link_owner *callbacks, void *owner)
{
    link->owner_callbacks = callbacks;
    link->owner = owner;
}

static void destroy(struct hp_link *link)
{
    hp_buffer_free(&link->inbox);
    hp_buffer_free(&link->control.frames);
    hp_buffer_free(&link->bulk.frames);
    free(link);
}

void hp_link_free(struct hp_link *link)
{
    if (!link)
        return;
    if (link->carrier)
        link->carrier_callbacks->close(link->carrier);
    link->freed = true;
    if (!link->delivering)
        destroy(link);
}

static bool has_output(const struct hp_link *link)
{
    return link->control.frames.length > 0 || link->bulk.frames.length > 0;
}

void hp_link_send(struct hp_link *link, const struct hp_frame *frame, const struct hp_path *path)
{
    struct queue *queue = hp_frame_is_bulk(frame) ? &link->bulk : &link->control;
    size_t before = queue->frames.length;

    if (!hp_frame_merge(&queue->frames, queue->last_size, frame, path)) {
        hp_frame_write(&queue->frames, frame, path);
        queue->last_size = 0;
    }
    queue->last_size += queue->frames.length - before;
    if (link->carrier)
        link->carrier_callbacks->wake(link->carrier);
}

void hp_link_send_message(struct hp_link *link, uint64_t id, const Hp__Message *message)
{
    struct hp_frame frame = hp_message_frame(id, message);

    hp_link_send(link, &frame, NULL);
}

void hp_link_send_trailer(struct hp_link *link, uint64_t id, const Hp__Message *message)
{
    struct hp_frame frame = hp_message_frame(id, message);

    frame.type = HP_FRAME_TRAILER;
    hp_link_send(link, &frame, NULL);
}

void hp_link_send_if_room(struct hp_link *link, const struct hp_frame *frame)
{
    if (link->control.frames.length + link->bulk.frames.length + frame->length <= HP_SPARE_BACKLOG)
        hp_link_send(link, frame, NULL);
}

void hp_link_distrust(struct hp_link *link)
{
    link->distrusted = true;
}

void hp_link_reset_clock(struct hp_link *link, hp_time now)
{
    link->heard_at = link->answered_at = now;
    link->timed = true;
}

static Hp__Report__Health judge(struct hp_link *link, hp_time now)
{
    Hp__Report__Health health = HP__REPORT__HEALTH__WELL;

    if (!link->timed)
        hp_link_reset_clock(link, now);
    if (hp_link_quiet_for(link, now) >= HP_QUIET_AFTER) {
        bool answers = link->carrier && link->carrier_callbacks->kernel_answers(link->carrier);
        if (!answers) {
            health = HP__REPORT__HEALTH__SILENT;
        } else if (link->beat_at > link->heard_at) { /* Else its kernel has had nothing to acknowledge. */
            health = HP__REPORT__HEALTH__STALLED;
            link->answered_at = now - HP_BEAT_INTERVAL;
        }
    }

    hp_buffer_shrink(&link->inbox);
    hp_buffer_shrink(&link->bulk.frames);
    hp_buffer_shrink(&link->control.frames);
    return health;
}

static void send_beat(struct hp_link *link, hp_time now, hp_time word)
{
    link->beat_at = now;
    if (link->control.frames.length > 0)
        return;
    hp_link_send(link, &(struct hp_frame){ .type = HP_FRAME_BEAT, .offset = (uint64_t)word }, NULL);
    link->last_word = word;
}

Hp__Report__Health hp_link_beat(struct hp_link *link, hp_time now)
{
    Hp__Report__Health health = judge(link, now);

    send_beat(link, now, 0);
    return health;
}

Hp__Report__Health hp_link_listen(struct hp_link *link, hp_time now, hp_time word)
{
    Hp__Report__Health health = judge(link, now);

    if (word != 0 || link->last_word != 0 ||
        hp_link_quiet_for(link, now) >= HP_QUIET_AFTER - HP_BEAT_INTERVAL)
        send_beat(link, now, word);
    return health;
}

hp_time hp_link_quiet_for(const struct hp_link *link, hp_time now)
{
    return link->timed ? now - link->heard_at : 0;
}

hp_time hp_link_cut_for(const struct hp_link *link, hp_time now)
{
    return link->timed ? now - link->answered_at : 0;
}

Hp__Traffic hp_link_traffic(const struct hp_link *link)
{
    Hp__Traffic traffic = HP__TRAFFIC__INIT;

    traffic.sent = link->sent;
    traffic.received = link->received;
    return traffic;
}

void hp_link_carry(struct hp_link *link, const struct hp_link_carrier *callbacks, void *carrier)
{
    link->carrier_callbacks = callbacks;
    link->carrier = carrier;
    if (has_output(link))
        callbacks->wake(carrier);
}

void hp_link_opened(struct hp_link *link, hp_time now, const char *address)
{
    hp_link_reset_clock(link, now);
    link->owner_callbacks->opened(link->owner, address);
}

void hp_link_closed(struct hp_link *link, const struct hp_error *error)
{
    link->carrier = NULL;
    link->owner_callbacks->closed(link->owner, error);
}

struct hp_buffer *hp_link_inbox(struct hp_link *link)
{
    return &link->inbox;
}

static const char nonsense[] = "it sent something that is not hproxy's protocol";

/* Returns what is wrong with the peer, or NULL. */
static const char *deliver(struct hp_link *link, const struct hp_frame *frame, struct hp_reader *route)
{
    struct hp_path path;

    while (!link->freed && hp_route_next(route, &path)) {
        if (link->distrusted && link->control.frames.length > MOST_UNREAD_ORDERS)
            return "it does not read what it is sent";
        Hp__Message *message = path.depth == 0 ? hp_message_parse(frame) : NULL;
        if (!message && path.depth == 0 && frame->type <= HP_FRAME_TRAILER)
            return nonsense;
        link->owner_callbacks->received(link->owner, frame, message, &path);
        hp_message_free(message);
    }
    return route->bad ? nonsense : NULL;
}

void hp_link_received(struct hp_link *link, hp_time now)
{
    struct hp_frame frame;
    struct hp_reader route;
    ssize_t size;

    hp_link_reset_clock(link, now);
    link->delivering = true;
    while (!link->freed &&
           (size = hp_frame_parse(link->inbox.bytes, link->inbox.length, &frame, &route)) != 0) {
        const char *fault = size < 0 ? nonsense : deliver(link, &frame, &route);
        if (fault) {
            struct hp_error error = { 0 };
            hp_fail(&error, HP__CODE__LINK, "%s", fault);
            if (!link->freed)
                link->owner_callbacks->closed(link->owner, &error);
            break;
        }
        hp_buffer_drop(&link->inbox, (size_t)size);
        link->received += (size_t)size;
    }
    link->delivering = false;
    if (link->freed)
        destroy(link);
}

/* The size of the whole frames at the front of `frames` that make up about one chunk. */
static size_t first_chunk(const struct hp_buffer *frames)
{
    struct hp_frame frame;
    struct hp_reader route;
    size_t size = 0;

    while (size < frames->length && size < HP_CHUNK) {
        ssize_t next = hp_frame_parse(frames->bytes + size, frames->length - size, &frame, &route);
        size = next > 0 ? size + (size_t)next : frames->length; /* The peer will refuse one too large. */
    }
    return size;
}

static void offer(struct hp_link *link)
{
    struct hp_buffer *control = &link->control.frames, *bulk = &link->bulk.frames;

    if (control->length > 0 && bulk->length <= SMALL_BULK) { /* One write instead of two. */
        hp_buffer_add(control, bulk->bytes, bulk->length);
        hp_buffer_drop(bulk, bulk->length);
        link->bulk.last_size = 0;
    }
    link->sending = control->length > 0 ? &link->control : &link->bulk;
    link->offered = control->length > 0 ? control->length : first_chunk(bulk);
    if (link->offered == link->sending->frames.length)
        link->sending->last_size = 0;
}

const uint8_t *hp_link_output(struct hp_link *link, size_t *length)
{
    if (link->offered == 0)
        offer(link);
    *length = link->offered;
    return link->sending->frames.bytes;
}

void hp_link_sent(struct hp_link *link, size_t length)
{
    hp_buffer_drop(&link->sending->frames, length);
    link->offered -= length;
    link->sent += length;
}
