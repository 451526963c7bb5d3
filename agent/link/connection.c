#include "agent/link/connection.h"

#include <openssl/err.h>
#include <stdlib.h>

#include "agent/agent.h"
#include "agent/link/socket.h"
#include "agent/link/tls.h"
#include "protocol/base/list.h"

enum { SEALED_AT_ONCE = 2 * HP_CHUNK, TLS_RECORD = 16 << 10 };

struct hp_connection {
    struct hp_conduit *conduit;
    struct hp_entry in_unflushed, in_freed;
    struct hp_link *link;
    bool waits_for_room, reads_in_place, freed;

    SSL *tls;
    struct hp_tls_wire wire;
    hp_handshake_done *handshake_done;
    void *item;
    void (*on_free)(void *item);
};

static struct hp_list unflushed, freed; /* Whoever frees a connection may be inside its callback. */

static const uint8_t *next_output(struct hp_connection *connection, size_t *length)
{
    struct hp_buffer *sealed = &connection->wire.out;
    const uint8_t *bytes = NULL;

    *length = 0;
    if (connection->link && sealed->length == 0)
        bytes = hp_link_output(connection->link, length);
    if (!connection->tls)
        return bytes;
    if (*length > 0) {
        if (*length < TLS_RECORD && sealed->capacity > TLS_RECORD) /* A stream has ended or paused. */
            hp_buffer_shrink(sealed);
        *length = HP_MIN(*length, SEALED_AT_ONCE);
        SSL_write(connection->tls, bytes, (int)*length);
        hp_link_sent(connection->link, *length);
    }
    *length = sealed->length;
    return sealed->bytes;
}

void hp_connection_flush(struct hp_connection *connection)
{
    size_t length;

    hp_list_remove(&connection->in_unflushed);
    connection->waits_for_room = false;
    while (!connection->waits_for_room) {
        const uint8_t *bytes = next_output(connection, &length);
        if (length == 0)
            return;
        size_t sent = connection->conduit->kind->send(connection->conduit, bytes, length);
        if (connection->tls)
            hp_buffer_drop(&connection->wire.out, sent);
        else
            hp_link_sent(connection->link, sent);
        connection->waits_for_room = sent < length;
    }
}

static void destroy(struct hp_connection *connection)
{
    hp_list_remove(&connection->in_freed);
    SSL_free(connection->tls);
    hp_buffer_free(&connection->wire.out);
    free(connection);
}

void hp_connections_flush(void)
{
    while (unflushed.count > 0)
        hp_connection_flush(HP_FIRST(&unflushed));
    HP_EACH (struct hp_connection, connection, &freed, in_freed)
        destroy(connection);
}

static void want_flush(void *item)
{
    struct hp_connection *connection = item;

    if (!connection->in_unflushed.list && !connection->waits_for_room)
        hp_list_append(&unflushed, &connection->in_unflushed, connection);
}

static void on_room(void *item)
{
    hp_connection_flush(item);
}

void hp_connection_free(struct hp_connection *connection)
{
    if (!connection)
        return;
    hp_connection_flush(connection);
    connection->conduit->kind->close(connection->conduit);
    connection->freed = true;
    if (connection->on_free)
        connection->on_free(connection->item);
    hp_list_append(&freed, &connection->in_freed, connection);
}

void hp_connection_on_free(struct hp_connection *connection, void (*callback)(void *item))
{
    connection->on_free = callback;
}

static void on_link_freed(void *item)
{
    hp_connection_free(item);
}

static void fail(struct hp_connection *connection, const struct hp_error *error)
{
    struct hp_link *link = connection->link;

    if (!link) {
        connection->handshake_done(connection->item, connection, error);
        return;
    }
    connection->link = NULL;
    hp_connection_free(connection);
    hp_link_closed(link, error);
}

static void on_end(void *item, const struct hp_error *error)
{
    hp_agent_now();
    fail(item, error);
}

/* Whether a TLS call only stopped for lack of input. Otherwise the connection has failed. */
static bool wants_input(struct hp_connection *connection, int result)
{
    struct hp_error error = { 0 };

    if (SSL_get_error(connection->tls, result) == SSL_ERROR_WANT_READ)
        return true;
    const char *reason = ERR_reason_error_string(ERR_get_error());
    ERR_clear_error();
    hp_fail(&error, HP__CODE__LINK, "TLS failed: %s", reason ? reason : "it was closed");
    fail(connection, &error);
    return false;
}

/* Returns whether the handshake is over and the connection carries a link. */
static bool shake_hands(struct hp_connection *connection)
{
    int result = SSL_do_handshake(connection->tls);

    want_flush(connection);
    if (result != 1)
        wants_input(connection, result);
    else if (!SSL_session_reused(connection->tls))
        fail(connection, &(struct hp_error){ HP__CODE__LINK, "it does not know the secret" });
    else
        connection->handshake_done(connection->item, connection, NULL);
    return result == 1 && !connection->freed;
}

static bool unseal(struct hp_connection *connection)
{
    struct hp_buffer *inbox = hp_link_inbox(connection->link);

    ERR_clear_error(); /* Or an error that any other call has left would count as this connection's. */
    /* Room for a whole record would cost a heartbeat more than all else. */
    for (size_t room; (room = connection->wire.in.left + (size_t)SSL_pending(connection->tls)) > 0;) {
        room = HP_MIN(room, TLS_RECORD);
        int got = SSL_read(connection->tls, hp_buffer_reserve(inbox, room), (int)room);
        if (got <= 0)
            return wants_input(connection, got);
        inbox->length += (size_t)got;
    }
    return true;
}

/* Only a stream is worth that much room: an inbox that has grown to hold its frames. */
static uint8_t *place_for(void *item, size_t length)
{
    struct hp_connection *connection = item;
    struct hp_buffer *inbox = connection->tls ? NULL : hp_link_inbox(connection->link);

    connection->reads_in_place = inbox && inbox->capacity >= HP_CHUNK;
    return connection->reads_in_place ? hp_buffer_reserve(inbox, length) : NULL;
}

static void on_bytes(void *item, const uint8_t *bytes, size_t length)
{
    struct hp_connection *connection = item;
    hp_time now = hp_agent_now();

    connection->wire.in = (struct hp_reader){ .at = bytes, .left = length };
    if (connection->reads_in_place)
        hp_link_inbox(connection->link)->length += length;
    else if (!connection->tls)
        hp_buffer_add(hp_link_inbox(connection->link), bytes, length);
    else if ((!connection->link && !shake_hands(connection)) || !unseal(connection))
        return;
    hp_link_received(connection->link, now);
}

void hp_connection_read(struct hp_connection *connection)
{
    hp_socket_read(connection->conduit);
}

struct hp_connection *hp_connection_over(struct hp_conduit *conduit)
{
    static const struct hp_conduit_user callbacks = { on_bytes, on_room, on_end, place_for };
    struct hp_connection *connection = hp_alloc(sizeof *connection);

    connection->conduit = conduit;
    conduit->callbacks = &callbacks;
    conduit->user = connection;
    return connection;
}

struct hp_connection *hp_connection_new(int fd)
{
    return hp_connection_over(hp_socket_new(fd));
}

void hp_connection_secure(struct hp_connection *connection, SSL *tls, hp_handshake_done *done, void *item)
{
    connection->tls = tls;
    connection->handshake_done = done;
    connection->item = item;
    hp_tls_attach(tls, &connection->wire);
    if (!SSL_is_server(tls)) {
        SSL_do_handshake(tls); /* Only writes the hello. */
        want_flush(connection);
    }
}

void hp_connection_carry(struct hp_connection *connection, struct hp_link *link)
{
    static const struct hp_link_carrier callbacks = { want_flush, on_link_freed,
                                                      hp_connection_kernel_answers };

    connection->link = link;
    hp_link_carry(link, &callbacks, connection);
}

void hp_connection_pass(struct hp_connection *connection, struct hp_fds fds)
{
    hp_socket_pass(connection->conduit, fds);
}

void hp_connection_rides_on(struct hp_connection *connection, const char *ssh_connection, bool as_client)
{
    hp_socket_rides_on(connection->conduit, ssh_connection, as_client);
}

bool hp_connection_kernel_answers(void *item)
{
    const struct hp_connection *connection = item;

    return connection->conduit->kind->peer_answers(connection->conduit);
}
