#include "agent/link/connection.h"

#include <errno.h>
#include <openssl/err.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#include "agent/agent.h"
#include "agent/link/kernel.h"
#include "agent/link/tls.h"
#include "protocol/base/list.h"

enum { READ_SIZE = 2 * HP_CHUNK, TLS_RECORD = 16 << 10 };

struct hp_connection {
    int fd;
    struct event *readable, *writable;
    struct hp_entry in_unflushed, in_freed;
    struct hp_link *link;
    struct hp_fds to_pass;
    int write_error;
    bool freed;

    SSL *tls;
    struct hp_tls_wire wire;
    hp_handshake_done *handshake_done;
    void *item;
    void (*on_free)(void *item);

    char *ssh_connection;
    bool is_ssh_client;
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
        *length = HP_MIN(*length, READ_SIZE);
        SSL_write(connection->tls, bytes, (int)*length);
        hp_link_sent(connection->link, *length);
    }
    *length = sealed->length;
    return sealed->bytes;
}

/* A failed write ends nothing by itself: what the peer sent before it left is still to be read. */
void hp_connection_flush(struct hp_connection *connection)
{
    size_t length;

    hp_list_remove(&connection->in_unflushed);
    for (const uint8_t *bytes; (bytes = next_output(connection, &length), length > 0);) {
        ssize_t sent = hp_send_with_fds(connection->fd, bytes, length, &connection->to_pass);
        if (sent < 0 && errno == EAGAIN)
            break;
        if (sent < 0 && !connection->write_error) {
            connection->write_error = errno;
            shutdown(connection->fd, SHUT_RD);
        }
        if (connection->tls)
            hp_buffer_drop(&connection->wire.out, sent < 0 ? length : (size_t)sent);
        else
            hp_link_sent(connection->link, sent < 0 ? length : (size_t)sent);
    }
    hp_event_want(connection->writable, length > 0);
}

static void destroy(struct hp_connection *connection)
{
    hp_list_remove(&connection->in_freed);
    SSL_free(connection->tls);
    hp_buffer_free(&connection->wire.out);
    free(connection->ssh_connection);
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

    if (!connection->in_unflushed.list && !event_pending(connection->writable, EV_WRITE, NULL))
        hp_list_append(&unflushed, &connection->in_unflushed, connection);
}

static void on_writable(int fd, short what, void *item)
{
    (void)fd;
    (void)what;
    hp_connection_flush(item);
}

void hp_connection_free(struct hp_connection *connection)
{
    if (!connection)
        return;
    hp_connection_flush(connection);
    hp_fds_close(&connection->to_pass);
    hp_event_free(&connection->writable);
    hp_event_close(&connection->readable);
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

static void end(struct hp_connection *connection, int cause)
{
    struct hp_error error = { 0 };

    if (cause == 0 || cause == EPIPE)
        hp_fail(&error, HP__CODE__HUNG_UP, "the connection was closed");
    else
        hp_fail(&error, cause == ECONNRESET ? HP__CODE__RESET : HP__CODE__LINK, "%s", strerror(cause));
    fail(connection, &error);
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
    int got;

    ERR_clear_error(); /* Or an error that any other call has left would count as this connection's. */
    while ((got = SSL_read(connection->tls, hp_buffer_reserve(inbox, TLS_RECORD), TLS_RECORD)) > 0)
        inbox->length += (size_t)got;
    return wants_input(connection, got);
}

static void take(struct hp_connection *connection, const uint8_t *bytes, size_t length, hp_time now)
{
    connection->wire.in = (struct hp_reader){ .at = bytes, .left = length };
    if (!connection->tls)
        hp_buffer_add(hp_link_inbox(connection->link), bytes, length);
    else if ((!connection->link && !shake_hands(connection)) || !unseal(connection))
        return;
    hp_link_received(connection->link, now);
}

void hp_connection_read(struct hp_connection *connection)
{
    static uint8_t bytes[READ_SIZE];
    hp_time now = hp_agent_now();
    ssize_t got = recv(connection->fd, bytes, sizeof bytes, MSG_DONTWAIT);

    if (got > 0)
        take(connection, bytes, (size_t)got, now);
    else if (got == 0 || errno != EAGAIN)
        end(connection, got == 0 ? connection->write_error : errno);
}

static void on_readable(int fd, short what, void *item)
{
    (void)fd;
    (void)what;
    hp_connection_read(item);
}

struct hp_connection *hp_connection_new(int fd)
{
    struct hp_connection *connection = hp_alloc(sizeof *connection);

    connection->fd = fd;
    connection->readable = hp_event_new(fd, EV_READ, on_readable, connection);
    connection->writable = hp_event_new(fd, EV_WRITE, on_writable, connection);
    event_add(connection->readable, NULL);
    return connection;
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
    hp_fds_close(&connection->to_pass);
    connection->to_pass = fds;
}

void hp_connection_rides_on(struct hp_connection *connection, const char *ssh_connection, bool as_client)
{
    connection->ssh_connection = hp_strdup(ssh_connection);
    connection->is_ssh_client = as_client;
}

bool hp_connection_kernel_answers(void *item)
{
    const struct hp_connection *connection = item;

    if (connection->ssh_connection)
        return hp_kernel_answers_ssh(connection->ssh_connection, connection->is_ssh_client);
    return hp_kernel_answers(connection->fd);
}
