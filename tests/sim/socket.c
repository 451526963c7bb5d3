/* TCP as far as it matters: bounded buffers, retransmission with back-off, FIN and RST. An RDMA
 * connection differs in two ways: it soon gives up, and its end is never told from a reset. */
#include <stdlib.h>

#include "tests/sim/fault.h"
#include "tests/sim/network.h"

#define FIRST_RETRANSMISSION (200 * HP_MILLISECOND)
#define LONGEST_BACK_OFF (120 * HP_SECOND)
#define KERNEL_CONNECTS_FOR (127 * HP_SECOND)
#define ADAPTER_BACKS_OFF_TO (800 * HP_MILLISECOND)
enum { BUFFER_SIZE = 256 << 10 };

static bool is_rdma(const struct socket *socket)
{
    return socket->connection->service == &rdma_service;
}

static bool is_cut(const struct socket *socket)
{
    return fault_parts(socket->host, socket->peer->host, is_rdma(socket));
}

static void transmit(struct socket *socket)
{
    hp_time latency = socket->host == socket->peer->host ? 10
                      : world.latency                    ? world.latency
                                                         : random_time(50, 300);

    if (!socket->transit.position)
        hp_timer_by(&socket->transit, now() + latency + fault_delay(socket->host, socket->peer->host));
}

static void wake(void *carrier)
{
    struct socket *socket = carrier;

    if (!socket->said)
        hp_timer_soon(&socket->task.timer);
}

static void hear(struct socket *socket, Hp__Code code)
{
    if (!socket->heard)
        socket->heard = code;
    wake(socket);
}

static void connection_free(struct connection *connection)
{
    struct socket *ends[] = { &connection->near, &connection->far };

    for (size_t i = 0; i < HP_COUNT(ends); i++) {
        hp_timer_cancel(&ends[i]->transit);
        hp_buffer_free(&ends[i]->unsent);
    }
    free(connection->state);
    free(connection);
}

static void retransmit_later(struct socket *socket)
{
    const struct connection *connection = socket->connection;
    bool connecting = connection->stage == CONNECTING;
    hp_time first = connecting ? HP_SECOND : FIRST_RETRANSMISSION;

    socket->back_off = HP_MIN(HP_MAX(2 * socket->back_off, first), LONGEST_BACK_OFF);
    if (is_rdma(socket) && !connecting && socket->back_off >= ADAPTER_BACKS_OFF_TO) {
        hp_buffer_free(&socket->unsent);
        hear(socket, HP__CODE__LINK);
    }
    if (connecting && hp_timer_reached(&socket->transit, connection->connect_by))
        hear(socket, HP__CODE__CONNECT);
    else
        hp_timer_by(&socket->transit, now() + socket->back_off);
}

static void deliver(struct socket *socket)
{
    struct socket *peer = socket->peer;

    if (peer->said && socket->unsent.length > 0) {
        if (peer->unsent.length == 0)
            hear(socket, peer->said);
    } else if (socket->unsent.length > 0) {
        hp_buffer_add(&peer->unread, socket->unsent.bytes, socket->unsent.length);
        wake(peer);
    }
    hp_buffer_free(&socket->unsent);
    if (socket->said)
        hear(peer, socket->said);
}

static void establish(struct connection *connection)
{
    Hp__Code refusal = connection->service->accept(connection);

    connection->stage = ACCEPTED;
    if (refusal)
        connection->far.said = refusal;
    deliver(&connection->near);
}

static void on_transit(void *item)
{
    struct socket *socket = item;
    struct connection *connection = socket->connection;

    if (socket->said && (socket->peer->said || connection->stage != ACCEPTED)) {
        connection_free(connection);
    } else if (connection->filtered || is_cut(socket)) {
        retransmit_later(socket);
    } else {
        socket->back_off = 0;
        if (connection->stage == ACCEPTED) {
            deliver(socket);
        } else if (connection->stage == SETTING_UP) {
            establish(connection);
        } else {
            connection->stage = SETTING_UP;
            hp_timer_by(&socket->transit, now() + connection->set_up_time);
        }
    }
}

static size_t room_of(const struct socket *socket)
{
    return BUFFER_SIZE - HP_MIN(BUFFER_SIZE, socket->unsent.length + socket->peer->unread.length);
}

static void write_output(struct socket *socket)
{
    while (socket->flowing && socket->link && !socket->heard) {
        size_t length;
        const uint8_t *bytes = hp_link_output(socket->link, &length);
        length = HP_MIN(length, room_of(socket));
        if (length == 0)
            return;
        hp_buffer_add(&socket->unsent, bytes, length);
        hp_link_sent(socket->link, length);
        transmit(socket);
    }
}

static void read_input(struct socket *socket)
{
    const struct agent *agent = socket->task.agent;
    size_t length = socket->unread.length;

    if (!socket->flowing) {
        hp_buffer_drop(&socket->unread, 1);
        socket->connection->service->greeted(socket);
        return;
    }
    if (world.splits_reads && one_in(2))
        length = 1 + random_below(length);
    if (room_of(socket->peer) == 0)
        wake(socket->peer);
    hp_buffer_add(hp_link_inbox(socket->link), socket->unread.bytes, length);
    hp_buffer_drop(&socket->unread, length);
    hp_buffer_shrink(&socket->unread);
    hp_link_received(socket->link, agent ? hp_node_now(agent->node) : now());
}

static void report_end(struct socket *socket)
{
    const struct service *service = socket->connection->service;
    struct hp_link *link = socket->link;
    struct hp_error error = { 0 };

    hp_fail(&error, socket->heard, "%s",
            protobuf_c_enum_descriptor_get_value(&hp__code__descriptor, (int)socket->heard)->name);
    socket_close(socket);
    if (link)
        hp_link_closed(link, &error);
    else if (service->failed)
        service->failed(socket, &error);
}

static void serve(void *item)
{
    struct socket *socket = item;

    if (socket->unread.length > 0)
        read_input(socket);
    else if (socket->heard)
        report_end(socket);
    write_output(socket);
    if (socket->unread.length > 0 || socket->heard)
        wake(socket);
}

static void socket_init(struct socket *socket, struct connection *connection, struct socket *peer,
                        struct host *host)
{
    socket->connection = connection;
    socket->peer = peer;
    socket->host = host;
    socket->transit = timer_for(on_transit, socket);
    task_init(&socket->task, NULL, serve, socket);
}

struct connection *connection_new(const struct service *service, void *state, struct host *from,
                                  struct host *to)
{
    struct connection *connection = hp_alloc(sizeof *connection);

    connection->service = service;
    connection->state = state;
    connection->connect_by = now() + KERNEL_CONNECTS_FOR;
    socket_init(&connection->near, connection, &connection->far, from);
    socket_init(&connection->far, connection, &connection->near, to);
    socket_greet(&connection->near);
    return connection;
}

void connection_break(struct connection *connection, Hp__Code code)
{
    if (connection->stage != ACCEPTED)
        return;
    hp_buffer_free(&connection->near.unsent);
    hp_buffer_free(&connection->far.unsent);
    hear(&connection->near, code);
    hear(&connection->far, code);
}

void socket_give(struct socket *socket, struct agent *agent)
{
    socket->task.agent = agent;
    hp_list_append(&agent->sockets, &socket->entry, socket);
}

void socket_greet(struct socket *socket)
{
    if (socket->heard)
        return;
    hp_buffer_add_text(&socket->unsent, "!");
    transmit(socket);
}

void socket_close(struct socket *socket)
{
    const struct service *service = socket->connection->service;

    if (socket->said)
        return;
    socket->said = socket->unread.length > 0 ? HP__CODE__RESET : HP__CODE__HUNG_UP;
    if (socket->said == HP__CODE__RESET)
        hp_buffer_free(&socket->unsent);
    if (is_rdma(socket))
        socket->said = HP__CODE__RESET;
    hp_buffer_free(&socket->unread);
    socket->link = NULL;
    hp_list_remove(&socket->entry);
    hp_timer_cancel(&socket->task.timer);
    if (service->closing)
        service->closing(socket);
    transmit(socket);
}

static void flush_and_close(void *carrier)
{
    write_output(carrier);
    socket_close(carrier);
}

static bool kernel_answers(void *carrier)
{
    const struct socket *socket = carrier;

    return socket->connection->stage != CONNECTING && socket->back_off == 0 && !is_cut(socket) &&
           (socket->flowing || !is_rdma(socket));
}

void socket_carry(struct socket *socket, struct hp_link *link)
{
    static const struct hp_link_carrier callbacks = { wake, flush_and_close, kernel_answers };

    socket->link = link;
    hp_link_carry(link, &callbacks, socket);
}
