#include "agent/link/socket.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#include "agent/agent.h"
#include "agent/link/kernel.h"

struct socket {
    struct hp_conduit conduit;
    int fd;
    struct event *readable, *writable;
    struct hp_fds to_pass;
    int write_error;
    bool is_full;

    char *ssh_connection;
    bool is_ssh_client;
};

static struct socket *socket_of(struct hp_conduit *conduit)
{
    return HP_OWNER(conduit, struct socket, conduit);
}

/* A failed write ends nothing by itself: what the peer sent before it left is still to be read. */
static size_t send_bytes(struct hp_conduit *conduit, const uint8_t *bytes, size_t length)
{
    struct socket *socket = socket_of(conduit);
    ssize_t sent = hp_send_with_fds(socket->fd, bytes, length, &socket->to_pass);

    if (sent < 0 && errno != EAGAIN) {
        if (!socket->write_error)
            socket->write_error = errno;
        shutdown(socket->fd, SHUT_RD);
        return length;
    }
    socket->is_full = sent < (ssize_t)length;
    if (socket->is_full)
        event_add(socket->writable, NULL);
    return (size_t)HP_MAX(sent, 0);
}

static void on_writable(int fd, short what, void *item)
{
    struct socket *socket = item;

    (void)fd;
    (void)what;
    socket->is_full = false;
    socket->conduit.callbacks->has_room(socket->conduit.user);
    hp_event_want(socket->writable, socket->is_full);
}

static void end(struct hp_conduit *conduit, int cause)
{
    struct hp_error error = { 0 };

    if (cause == 0 || cause == EPIPE)
        hp_fail(&error, HP__CODE__HUNG_UP, "the connection was closed");
    else
        hp_fail(&error, cause == ECONNRESET ? HP__CODE__RESET : HP__CODE__LINK, "%s", strerror(cause));
    conduit->callbacks->ended(conduit->user, &error);
}

void hp_socket_read(struct hp_conduit *conduit)
{
    static uint8_t anywhere[2 * HP_CHUNK];
    const struct socket *socket = socket_of(conduit);
    uint8_t *place = conduit->callbacks->place_for(conduit->user, sizeof anywhere);
    uint8_t *bytes = place ? place : anywhere;
    ssize_t got = recv(socket->fd, bytes, sizeof anywhere, MSG_DONTWAIT);

    if (got > 0)
        conduit->callbacks->received(conduit->user, bytes, (size_t)got);
    else if (got == 0 || errno != EAGAIN)
        end(conduit, got == 0 ? socket->write_error : errno);
}

static void on_readable(int fd, short what, void *item)
{
    (void)fd;
    (void)what;
    hp_socket_read(item);
}

static bool kernel_answers(struct hp_conduit *conduit)
{
    const struct socket *socket = socket_of(conduit);

    if (socket->ssh_connection)
        return hp_kernel_answers_ssh(socket->ssh_connection, socket->is_ssh_client);
    return hp_kernel_answers(socket->fd);
}

static void close_socket(struct hp_conduit *conduit)
{
    struct socket *socket = socket_of(conduit);

    if (socket->is_ssh_client) /* The watchdog has a copy of it. */
        shutdown(socket->fd, SHUT_RDWR);
    hp_fds_close(&socket->to_pass);
    hp_event_free(&socket->writable);
    hp_event_close(&socket->readable);
    free(socket->ssh_connection);
    free(socket);
}

struct hp_conduit *hp_socket_new(int fd)
{
    static const struct hp_conduit_kind kind = { send_bytes, kernel_answers, close_socket };
    struct socket *socket = hp_alloc(sizeof *socket);

    socket->conduit.kind = &kind;
    socket->fd = fd;
    socket->readable = hp_event_new(fd, EV_READ, on_readable, &socket->conduit);
    socket->writable = hp_event_new(fd, EV_WRITE, on_writable, socket);
    event_add(socket->readable, NULL);
    return &socket->conduit;
}

void hp_socket_pass(struct hp_conduit *conduit, struct hp_fds fds)
{
    struct socket *socket = socket_of(conduit);

    hp_fds_close(&socket->to_pass);
    socket->to_pass = fds;
}

void hp_socket_rides_on(struct hp_conduit *conduit, const char *ssh_connection, bool as_client)
{
    struct socket *socket = socket_of(conduit);

    socket->ssh_connection = hp_strdup(ssh_connection);
    socket->is_ssh_client = as_client;
}
