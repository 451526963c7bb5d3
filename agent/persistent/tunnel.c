#include "agent/persistent/tunnel.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>

#include "system/os.h"

enum { TLS_RECORD = 16 << 10, LINGER_MS = 2000 };
enum { SEALED, PLAIN, ENDS };

struct tunnel {
    SSL *tls;
    struct pollfd ends[ENDS];
    struct hp_buffer bound_for[ENDS];
    bool deaf[ENDS]; /* A write has failed. OpenSSL would take another for misuse, and read no more. */
};

/* The two calls below return the bytes moved, -1 once that end is closed, or 0 with its events set. */
static ssize_t outcome(struct tunnel *tunnel, int end, ssize_t result, short awaited)
{
    if (result > 0)
        return result;
    if (end == SEALED) {
        int cause = SSL_get_error(tunnel->tls, (int)result);
        if (cause != SSL_ERROR_WANT_READ && cause != SSL_ERROR_WANT_WRITE)
            return -1;
        awaited = cause == SSL_ERROR_WANT_READ ? POLLIN : POLLOUT;
    } else if (result == 0 || errno != EAGAIN) {
        return -1;
    }
    tunnel->ends[end].events = (short)(tunnel->ends[end].events | awaited);
    return 0;
}

static ssize_t take(struct tunnel *tunnel, int end, struct hp_buffer *buffer)
{
    uint8_t *room = hp_buffer_reserve(buffer, TLS_RECORD);
    ssize_t got = end == SEALED ? SSL_read(tunnel->tls, room, TLS_RECORD)
                                : recv(tunnel->ends[PLAIN].fd, room, TLS_RECORD, MSG_DONTWAIT);

    buffer->length += (size_t)HP_MAX(got, 0);
    return outcome(tunnel, end, got, POLLIN);
}

static ssize_t give(struct tunnel *tunnel, int end, struct hp_buffer *buffer)
{
    ssize_t result = -1;

    if (!tunnel->deaf[end]) {
        ssize_t sent = end == SEALED
                           ? SSL_write(tunnel->tls, buffer->bytes, (int)buffer->length)
                           : send(tunnel->ends[PLAIN].fd, buffer->bytes, buffer->length, MSG_DONTWAIT);
        result = outcome(tunnel, end, sent, POLLOUT);
    }
    tunnel->deaf[end] = result < 0;
    /* What a closed end has sent is still to be read, and reading it will end the tunnel. */
    hp_buffer_drop(buffer, result < 0 ? buffer->length : (size_t)result);
    return result < 0 ? 1 : result;
}

/* Moves bytes one step towards `end`. */
static ssize_t advance(struct tunnel *tunnel, int end)
{
    struct hp_buffer *buffer = &tunnel->bound_for[end];

    return buffer->length > 0 ? give(tunnel, end, buffer)
                              : take(tunnel, end == SEALED ? PLAIN : SEALED, buffer);
}

/* Closing with input unread would reset the connection, and lose our last words. */
static void linger(int fd)
{
    char unwanted[TLS_RECORD];

    shutdown(fd, SHUT_WR);
    while (poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, LINGER_MS) > 0 &&
           recv(fd, unwanted, sizeof unwanted, 0) > 0)
        continue;
}

void hp_tunnel_carry(SSL *tls, int plain)
{
    const int sealed = SSL_get_fd(tls);
    struct tunnel tunnel = { .tls = tls };

    fcntl(sealed, F_SETFL, O_NONBLOCK);
    for (;;) {
        tunnel.ends[SEALED] = (struct pollfd){ .fd = sealed };
        tunnel.ends[PLAIN] = (struct pollfd){ .fd = plain };
        ssize_t out = advance(&tunnel, SEALED), in = advance(&tunnel, PLAIN);
        if (out < 0 || in < 0)
            break;
        if (out > 0 || in > 0)
            continue;
        for (int end = 0; end < ENDS; end++)
            if (tunnel.ends[end].events == 0) /* Or poll would report its hang-up without pause. */
                tunnel.ends[end].fd = -1;
        poll(tunnel.ends, ENDS, -1);
    }
    shutdown(plain, SHUT_RDWR);
    linger(sealed);
    for (int end = 0; end < ENDS; end++)
        hp_buffer_free(&tunnel.bound_for[end]);
}
