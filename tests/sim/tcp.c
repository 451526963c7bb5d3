/* An agent's ports, for TCP and for RDMA. The address of both is HOST-INDEX:PID, and sshd's is HOST-INDEX:0.
 */
#include <stdio.h>
#include <stdlib.h>

#include "tests/sim/fault.h"
#include "tests/sim/network.h"

struct dial {
    uint64_t ticket_id;
    uint32_t pid;
    char address[32];
};

static enum hp_medium medium_of(const struct connection *connection)
{
    if (connection->service == &ssh_service)
        return HP_SSH_CHANNEL;
    return connection->service == &tcp_service ? HP_PLAIN_TCP : HP_OTHER_MEDIUM;
}

/* Stands for TLS: the far end needs the ticket, and the near end then hears that the link is open. */
void tcp_shake_hands(struct socket *socket, uint64_t ticket_id, const char *address)
{
    const struct connection *connection = socket->connection;
    struct hp_node *node = socket->task.agent->node;

    socket->flowing = true;
    if (socket == &connection->near) {
        hp_link_opened(socket->link, hp_node_now(node), address);
    } else if (hp_ticket_contact(node).ticket == ticket_id) {
        socket_greet(socket);
        socket_carry(socket, hp_ticket_admit(node, medium_of(connection)));
    } else {
        socket_close(socket);
    }
}

static Hp__Code accept_dial(struct connection *connection)
{
    const struct dial *dial = connection->state;
    struct agent *agent = agent_with_pid(connection->far.host, dial->pid);

    if (connection->service == &rdma_service && !connection->near.host->has_rdma)
        return HP__CODE__LOCAL;
    if (!agent ||
        (connection->service == &tcp_service && connection->far.host->firewall == REJECTS_ALL_BUT_SSH))
        return HP__CODE__REFUSED;
    socket_give(&connection->far, agent);
    return HP__CODE__NONE;
}

static void greeted(struct socket *socket)
{
    const struct dial *dial = socket->connection->state;

    tcp_shake_hands(socket, dial->ticket_id, dial->address);
}

const struct service tcp_service = { .accept = accept_dial, .greeted = greeted };
const struct service rdma_service = { .accept = accept_dial, .greeted = greeted };

Hp__RdmaPorts *rdma_listen(void *context, const Hp__Listen *order)
{
    const struct agent *agent = context;
    char address[32], *addresses[] = { address };
    Hp__RdmaPorts ports = HP__RDMA_PORTS__INIT;

    (void)order;
    if (!agent->host->has_rdma)
        violation("%s has no device, but was asked for its RDMA ports", agent->host->name);
    snprintf(address, sizeof address, "%zu:%u", agent->host->index, agent->pid);
    ports.addresses = addresses;
    ports.n_addresses = HP_COUNT(addresses);
    return hp_message_copy(&ports);
}

void tcp_dial(void *context, struct hp_link *link, const Hp__Dial *order)
{
    struct agent *agent = context;
    struct dial *dial = hp_alloc(sizeof *dial);
    struct host *host = &world.hosts[strtoul(order->contact->addresses[0], NULL, 10)];
    struct connection *connection =
        connection_new(order->rdma ? &rdma_service : &tcp_service, dial, agent->host, host);

    dial->ticket_id = order->contact->ticket;
    dial->pid = order->contact->pid;
    snprintf(dial->address, sizeof dial->address, "%s", order->contact->addresses[0]);
    connection->filtered = !order->rdma && host->firewall == DROPS_ALL_BUT_SSH;
    connection->set_up_time = HP_MILLISECOND;
    socket_give(&connection->near, agent);
    socket_carry(&connection->near, link);
}

struct probe {
    const struct host *from, *to;
    bool is_filtered, got_through;
};

void *tcp_probe(void *context, const char *address)
{
    const struct agent *agent = context;
    struct probe *probe = hp_alloc(sizeof *probe);
    char *port;

    probe->from = agent->host;
    probe->to = &world.hosts[strtoul(address, &port, 10)];
    probe->is_filtered = probe->to->firewall == DROPS_ALL_BUT_SSH && strtoul(port + 1, NULL, 10) != 0;
    probe->got_through = !fault_parts(probe->from, probe->to, false);
    return probe;
}

bool tcp_end_probe(void *item)
{
    struct probe *probe = item;
    bool answered =
        !probe->is_filtered && (probe->got_through || !fault_parts(probe->from, probe->to, false));

    free(probe);
    return answered;
}
