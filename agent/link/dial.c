#include "agent/link/dial.h"

#include <errno.h>
#include <event2/util.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#include "agent/agent.h"
#include "agent/link/connection.h"
#include "agent/link/kernel.h"
#include "agent/link/ports.h"
#include "agent/link/rdma.h"
#include "agent/link/socket.h"
#include "agent/link/tls.h"
#include "system/os.h"

#define STAGGER (50 * HP_MILLISECOND)

struct attempt {
    struct dial *dial;
    char *address;
    struct event *connecting;
    struct hp_connection *connection;
};

struct dial {
    struct hp_link *link;
    struct hp_tls_key key;
    struct event *stagger;
    struct attempt attempts[HP_MOST_ADDRESSES + 1];
    size_t count, begun, failed;
    bool over_rdma, first_is_proven;
    struct hp_error error;
};

static void abandon(struct attempt *attempt)
{
    hp_event_close(&attempt->connecting);
    hp_connection_free(attempt->connection);
    attempt->connection = NULL;
}

static void dial_free(void *item)
{
    struct dial *dial = item;

    for (size_t i = 0; i < dial->count; i++) {
        abandon(&dial->attempts[i]);
        free(dial->attempts[i].address);
    }
    hp_event_free(&dial->stagger);
    free(dial);
}

static void attempt_failed(struct attempt *attempt, Hp__Code code, const char *why)
{
    struct dial *dial = attempt->dial;
    bool is_evidence = code == HP__CODE__REFUSED && dial->first_is_proven && attempt == dial->attempts;

    abandon(attempt);
    if (is_evidence)
        dial->error.code = HP__CODE__NONE;
    if (code == HP__CODE__LOCAL)
        hp_fail(&dial->error, code, "%s", why);
    else
        hp_fail(&dial->error, is_evidence || dial->over_rdma ? code : HP__CODE__LINK, "%s: %s",
                attempt->address, why);
    if (++dial->failed < dial->count && !is_evidence) {
        hp_event_after(dial->stagger, 0);
        return;
    }
    struct hp_link *link = dial->link;
    struct hp_error error = dial->error;
    dial_free(dial);
    hp_link_closed(link, &error);
}

static void connect_failed(struct attempt *attempt, int cause)
{
    attempt_failed(attempt, cause == ECONNREFUSED ? HP__CODE__REFUSED : HP__CODE__LINK, strerror(cause));
}

static void on_handshake(void *item, struct hp_connection *connection, const struct hp_error *error)
{
    struct attempt *attempt = item;
    struct dial *dial = attempt->dial;

    if (error) {
        attempt_failed(attempt, error->code, error->why);
        return;
    }
    attempt->connection = NULL;
    hp_connection_carry(connection, dial->link);
    hp_link_opened(dial->link, hp_agent_now(), attempt->address);
    dial_free(dial);
}

static void shake_hands(struct attempt *attempt, struct hp_conduit *conduit)
{
    attempt->connection = hp_connection_over(conduit);
    hp_connection_secure(attempt->connection, hp_tls_client(&attempt->dial->key), on_handshake, attempt);
}

static void on_connected(int fd, short what, void *item)
{
    struct attempt *attempt = item;
    int cause = 0;

    (void)what;
    hp_agent_now();
    getsockopt(fd, SOL_SOCKET, SO_ERROR, &cause, &(socklen_t){ sizeof cause });
    if (cause != 0) {
        connect_failed(attempt, cause);
        return;
    }
    hp_event_free(&attempt->connecting);
    attempt->dial->key.source = hp_socket_source(fd, true); /* It is read at once, for the hello. */
    shake_hands(attempt, hp_socket_new(fd));
}

/* `from` may be NULL. */
static void connect_by_tcp(struct attempt *attempt, const struct sockaddr *from, const struct sockaddr *to)
{
    int fd = socket(to->sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

    if (fd < 0 || (from && bind(fd, from, sizeof(union hp_socket_address)) < 0) ||
        (connect(fd, to, sizeof(union hp_socket_address)) < 0 && errno != EINPROGRESS)) {
        int cause = errno;
        hp_close(&fd);
        connect_failed(attempt, cause);
        return;
    }
    hp_tune_socket(fd);
    attempt->connecting = hp_event_new(fd, EV_WRITE, on_connected, attempt);
    event_add(attempt->connecting, NULL);
}

static void connect_by_rdma(struct attempt *attempt, const struct sockaddr *from, const struct sockaddr *to)
{
    struct hp_error error = { 0 };
    const struct hp_rdma_module *rdma = hp_rdma_load(&error);
    struct hp_conduit *conduit = rdma ? rdma->connect(from, to, &error) : NULL;

    if (conduit)
        shake_hands(attempt, conduit);
    else
        attempt_failed(attempt, error.code, error.why);
}

static void begin_next(int unused, short what, void *item)
{
    struct dial *dial = item;
    const struct hp_interface *own = hp_interface_own();
    union hp_socket_address peer = { 0 };

    (void)unused;
    (void)what;
    hp_agent_now();
    if (dial->begun == dial->count)
        return;
    struct attempt *attempt = &dial->attempts[dial->begun++];
    hp_event_after(dial->stagger, STAGGER);
    if (evutil_parse_sockaddr_port(attempt->address, &peer.any, &(int){ sizeof peer }) < 0) {
        connect_failed(attempt, EINVAL);
        return;
    }
    const struct sockaddr *from =
        own && own->address.any.sa_family == peer.any.sa_family ? &own->address.any : NULL;
    (dial->over_rdma ? connect_by_rdma : connect_by_tcp)(attempt, from, &peer.any);
}

static bool kernel_answers(void *item)
{
    struct dial *dial = item;

    for (size_t i = 0; i < (dial->first_is_proven ? 1 : dial->count); i++)
        if (dial->attempts[i].connection && hp_connection_kernel_answers(dial->attempts[i].connection))
            return true;
    return false;
}

static void hold_output(void *item)
{
    (void)item;
}

static struct dial *dial_new(struct hp_link *link, const Hp__Contact *contact)
{
    static const struct hp_link_carrier callbacks = { hold_output, dial_free, kernel_answers };
    struct dial *dial = hp_alloc(sizeof *dial);

    dial->link = link;
    dial->key = hp_tls_key_of(contact);
    dial->stagger = hp_event_new(-1, 0, begin_next, dial);
    hp_link_carry(link, &callbacks, dial);
    return dial;
}

static void add_address(struct dial *dial, const char *address)
{
    if (dial->count < HP_COUNT(dial->attempts))
        dial->attempts[dial->count++] = (struct attempt){ .dial = dial, .address = hp_strdup(address) };
}

void hp_dial(void *context, struct hp_link *link, const Hp__Dial *order)
{
    struct dial *dial = dial_new(link, order->contact);

    (void)context;
    dial->over_rdma = order->rdma;
    dial->first_is_proven = *order->proven;
    if (dial->first_is_proven || order->contact->n_addresses == 0)
        add_address(dial, order->proven);
    for (size_t i = 0; i < order->contact->n_addresses; i++)
        if (strcmp(order->contact->addresses[i], order->proven) != 0)
            add_address(dial, order->contact->addresses[i]);
    hp_event_after(dial->stagger, 0);
}

void hp_dial_channel(struct hp_link *link, const Hp__Contact *contact, int fd, const char *ssh_connection)
{
    struct dial *dial = dial_new(link, contact);

    add_address(dial, "ssh");
    dial->begun = 1;
    shake_hands(dial->attempts, hp_socket_new(fd));
    hp_connection_rides_on(dial->attempts->connection, ssh_connection, true);
}
