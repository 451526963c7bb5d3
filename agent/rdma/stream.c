/* A message is a byte that returns credits, and then stream data. Sending one costs a credit, so it always
 * finds a receive slot. An empty message is a *grant*: it is free, and returns half the window.
 *
 * Each end begins with a full-sized message that means nothing. So a path that passes only small packets,
 * as when MTUs differ, never comes to carry a link. */
#include "agent/rdma/stream.h"

#include <assert.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "agent/agent.h"
#include "agent/rdma/manager.h"
#include "agent/rdma/queues.h"
#include "protocol/base/list.h"

/* RDMA CM's own limits are over 100 s, both for connecting and for disconnecting. */
#define CONNECTS_WITHIN (10 * HP_SECOND)
#define DRAINS_WITHIN (2 * HP_SECOND)

enum {
    WINDOW = HP_SEND_SLOTS,
    GRANT = WINDOW / 2,
    MOST_STREAMS = 256,
    RESOLVES_WITHIN_MS = 700,
    ACK_TIMEOUT = 15, /* 4.096 us << 15, which is 134 ms. */
    RETRIES = 6,      /* Soft-RoCE takes 7 to mean for ever. */
};
static_assert(HP_RECEIVE_SLOTS >= WINDOW + WINDOW / GRANT, "a full window and its grants need slots");

struct stream {
    struct hp_conduit conduit;
    struct hp_endpoint endpoint;
    struct hp_entry entry;
    struct rdma_cm_id *id;
    struct hp_queues queues;
    struct event *woken, *timer;
    enum { CONNECTING, OPEN, CLOSED } state;
    bool dialled; /* That end speaks first, as iWARP demands. */
    bool greeted, user_waits;
    unsigned credits, owed;
    uint64_t probed; /* How many sends there had been at the last probe. */
};

static struct hp_list streams;

static struct stream *stream_of(struct hp_conduit *conduit)
{
    return HP_OWNER(conduit, struct stream, conduit);
}

static bool has_failed(const struct stream *stream)
{
    return stream->queues.error.code != HP__CODE__NONE;
}

static void stream_free(struct stream *stream)
{
    hp_list_remove(&stream->entry);
    hp_event_free(&stream->woken);
    hp_event_free(&stream->timer);
    hp_queues_close(&stream->queues);
    if (stream->id)
        rdma_destroy_id(stream->id); /* The kernel tells the peer. */
    free(stream);
}

/* Failures are reported, and closed streams freed, from the timer: never under a caller's feet. */
static void finish_step(struct stream *stream)
{
    hp_queues_flush(&stream->queues);
    if (has_failed(stream) ||
        (stream->state == CLOSED && hp_queues_have_sent(&stream->queues, stream->queues.posted)))
        hp_event_after(stream->timer, 0);
}

static void on_timer(int fd, short what, void *item)
{
    struct stream *stream = item;

    (void)fd;
    (void)what;
    if (stream->state == CLOSED) {
        stream_free(stream);
        return;
    }
    hp_fail(&stream->queues.error, HP__CODE__CONNECT, "no answer");
    stream->conduit.callbacks->ended(stream->conduit.user, &stream->queues.error);
}

static size_t send_bytes(struct hp_conduit *conduit, const uint8_t *bytes, size_t length)
{
    struct stream *stream = stream_of(conduit);
    size_t sent = 0;

    for (uint8_t *slot;
         sent < length && stream->credits > 0 && (slot = hp_queues_free_slot(&stream->queues));) {
        size_t part = HP_MIN(length - sent, HP_SLOT_SIZE - 1);
        slot[0] = (uint8_t)stream->owed;
        memcpy(slot + 1, bytes + sent, part);
        hp_queues_send(&stream->queues, 1 + part);
        stream->owed = 0;
        stream->credits--;
        sent += part;
    }
    finish_step(stream);
    stream->user_waits = sent < length;
    return has_failed(stream) ? length : sent;
}

static void greet(struct stream *stream)
{
    event_del(stream->timer);
    hp_queues_send(&stream->queues, HP_SLOT_SIZE);
    stream->state = OPEN;
    stream->credits = WINDOW - 1;
}

static void take_message(struct stream *stream, const uint8_t *message, size_t length)
{
    if (stream->state == CONNECTING) /* This may overtake RDMA CM's word that we are connected. */
        greet(stream);
    stream->credits += length == 0 ? GRANT : message[0];
    if (stream->credits > WINDOW)
        hp_fail(&stream->queues.error, HP__CODE__LINK, "it sent something that is not hproxy's protocol");
    else if (stream->greeted && length > 1)
        stream->conduit.callbacks->received(stream->conduit.user, message + 1, length - 1);
    stream->greeted = true;
    hp_queues_give_back(&stream->queues, message);
    stream->owed += length > 0;
}

/* Whatever comes in after these wakes us again. */
static void take_messages(struct stream *stream)
{
    for (size_t length, i = 0; i < HP_RECEIVE_SLOTS && stream->state != CLOSED; i++) {
        const uint8_t *message = hp_queues_receive(&stream->queues, &length);
        if (!message)
            return;
        take_message(stream, message, length);
    }
}

static void advance(struct stream *stream)
{
    if (stream->state == OPEN && stream->user_waits && stream->credits > 0) {
        stream->user_waits = false;
        stream->conduit.callbacks->has_room(stream->conduit.user);
    }
    for (; stream->state == OPEN && stream->owed >= GRANT && hp_queues_free_slot(&stream->queues);
         stream->owed -= GRANT)
        hp_queues_send(&stream->queues, 0);
    finish_step(stream);
}

static void on_woken(int fd, short what, void *item)
{
    struct stream *stream = item;

    (void)fd;
    (void)what;
    hp_queues_woken(&stream->queues);
    take_messages(stream);
    advance(stream);
}

/* A stopped peer returns no credits, so heartbeats cannot stand in for the probe. */
static bool adapter_answers(struct hp_conduit *conduit)
{
    struct stream *stream = stream_of(conduit);
    bool answers = stream->state == OPEN && hp_queues_have_sent(&stream->queues, stream->probed);

    if (answers && hp_queues_free_slot(&stream->queues))
        hp_queues_probe(&stream->queues);
    stream->probed = stream->queues.posted;
    finish_step(stream);
    return answers;
}

static void close_stream(struct hp_conduit *conduit)
{
    struct stream *stream = stream_of(conduit);

    stream->state = CLOSED;
    hp_event_after(stream->timer, DRAINS_WITHIN);
    finish_step(stream);
}

static int open_queues(struct stream *stream, struct hp_error *error)
{
    if (streams.count > MOST_STREAMS)
        return hp_fail(error, HP__CODE__LOCAL, "the agent has %d RDMA links already", MOST_STREAMS);
    if (!hp_manager_port_is_active(stream->id, error) ||
        hp_queues_open(&stream->queues, stream->id, error) < 0)
        return -1;
    /* Before Linux 5.1 this fails, and missing heartbeats are the first sign of a cut. */
    rdma_set_option(stream->id, RDMA_OPTION_ID, RDMA_OPTION_ID_ACK_TIMEOUT, &(uint8_t){ ACK_TIMEOUT }, 1);
    stream->woken = hp_event_new(stream->queues.channel->fd, EV_READ, on_woken, stream);
    event_add(stream->woken, NULL);
    return 0;
}

#define TERMS (&(struct rdma_conn_param){ .retry_count = RETRIES, .rnr_retry_count = RETRIES })

static int fail_for(struct hp_error *error, int cause)
{
    if (cause == ENODEV || cause == EADDRNOTAVAIL)
        return hp_fail(error, HP__CODE__LOCAL, "no RDMA device leads there");
    return hp_fail(error, cause == ETIMEDOUT ? HP__CODE__CONNECT : HP__CODE__LINK, "%s", strerror(cause));
}

static void follow_event(struct stream *stream, const struct rdma_cm_event *event, struct hp_error *error)
{
    const char *words = event->param.conn.private_data;

    switch (event->event) {
    case RDMA_CM_EVENT_ADDR_RESOLVED:
        if (open_queues(stream, error) == 0 && rdma_resolve_route(stream->id, RESOLVES_WITHIN_MS) < 0)
            fail_for(error, errno);
        break;
    case RDMA_CM_EVENT_ROUTE_RESOLVED:
        if (rdma_connect(stream->id, TERMS) < 0)
            fail_for(error, errno);
        break;
    case RDMA_CM_EVENT_ESTABLISHED:
        if (stream->state == CONNECTING && stream->dialled)
            greet(stream);
        break;
    case RDMA_CM_EVENT_REJECTED:
        hp_fail(error, *words ? HP__CODE__LINK : HP__CODE__REFUSED, "%s",
                *words ? words : strerror(ECONNREFUSED));
        break;
    case RDMA_CM_EVENT_DISCONNECTED:
        /* A lost device says the same, so unlike TCP's goodbye it does not prove that the peer has gone. */
        hp_fail(error, HP__CODE__RESET, "the connection was closed");
        take_messages(stream);
        break;
    case RDMA_CM_EVENT_DEVICE_REMOVAL:
        hp_fail(error, HP__CODE__LOCAL, "the RDMA device was removed");
        break;
    default:
        fail_for(error, event->status < 0 ? -event->status : ECONNABORTED);
    }
}

static void on_event(struct hp_endpoint *endpoint, const struct rdma_cm_event *event)
{
    struct stream *stream = HP_OWNER(endpoint, struct stream, endpoint);

    if (stream->state != CLOSED)
        follow_event(stream, event, &stream->queues.error);
    advance(stream);
}

static struct stream *stream_new(void)
{
    static const struct hp_conduit_kind kind = { send_bytes, adapter_answers, close_stream };
    struct stream *stream = hp_alloc(sizeof *stream);

    stream->conduit.kind = &kind;
    stream->endpoint.on_event = on_event;
    stream->timer = hp_event_new(-1, 0, on_timer, stream);
    hp_event_after(stream->timer, CONNECTS_WITHIN);
    hp_list_append(&streams, &stream->entry, stream);
    return stream;
}

struct hp_conduit *hp_stream_connect(const struct sockaddr *from, const struct sockaddr *to,
                                     struct hp_error *error)
{
    struct stream *stream = stream_new();

    stream->dialled = true;
    stream->id = hp_manager_new_id(&stream->endpoint, error);
    if (stream->id && rdma_resolve_addr(stream->id, (struct sockaddr *)from, (struct sockaddr *)to,
                                        RESOLVES_WITHIN_MS) == 0)
        return &stream->conduit;
    fail_for(error, errno);
    stream_free(stream);
    return NULL;
}

struct hp_conduit *hp_stream_accept(struct rdma_cm_id *id)
{
    struct stream *stream = stream_new();
    struct hp_error error = { 0 };

    stream->id = id;
    id->context = &stream->endpoint;
    if (open_queues(stream, &error) == 0 && rdma_accept(id, TERMS) == 0)
        return &stream->conduit;
    rdma_reject(id, error.why, (uint8_t)strnlen(error.why, HP_REJECTION_SIZE));
    stream_free(stream);
    return NULL;
}
