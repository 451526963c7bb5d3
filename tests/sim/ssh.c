/* sshd, and the two processes of a login. The first exchange earns a ticket; the second opens the channel. */
#include <stdio.h>
#include <stdlib.h>

#include "tests/sim/network.h"

struct session {
    struct hp_downlink *downlink;
    uint32_t earlier_pid; /* The agent that it renews or resumes, or 0. */
    bool resumes, started_agent, answered;
    Hp__Contact contact;
    uint8_t secret[HP_SECRET_SIZE];
    uint64_t obituary; /* The incarnation that the watchdog has written of, or 0. */
};

static bool is_to_own_host(const struct connection *connection)
{
    return connection->near.host == connection->far.host;
}

static bool has_changed(void)
{
    return random_below(100) < world.changed_percent;
}

static Hp__Code accept_login(struct connection *connection)
{
    struct session *session = connection->state;
    struct host *host = connection->far.host;

    if (is_to_own_host(connection)) {
        socket_give(&connection->far, connection->near.task.agent);
        return HP__CODE__NONE;
    }
    if (random_below(100) < world.busy_percent)
        return HP__CODE__BUSY;
    if (world.only_first_logs_in && connection->near.host->index > 0)
        return HP__CODE__DENIED;
    struct agent *agent = agent_with_pid(host, session->earlier_pid);
    if (session->resumes && !agent)
        return HP__CODE__DEAD;
    session->started_agent = !session->resumes && (!agent || hp_node_is_retired(agent->node) ||
                                                   now() < agent->frozen_until || has_changed());
    socket_give(&connection->far, session->started_agent ? agent_new(host, true) : agent);
    return HP__CODE__NONE;
}

static void arrive(struct socket *socket, struct session *session)
{
    static const Hp__Base base = HP__BASE__INIT;
    struct hp_node *node = socket->task.agent->node;

    if (session->started_agent) {
        for (size_t i = 0; i < sizeof session->secret; i++)
            session->secret[i] = (uint8_t)random_bits();
        hp_ticket_issue(node, session->secret);
    }
    if (!session->resumes && !is_to_own_host(socket->connection))
        hp_ticket_validate(node, &base, world.login_lifetime);
    session->contact = hp_ticket_contact(node);
    session->contact.secret.data = session->secret;
    socket_greet(socket);
}

static void report_answer(const struct connection *connection, struct session *session)
{
    char address[32], sshd[32], *addresses[] = { address };
    Hp__Contact contact = session->contact;
    Hp__RdmaPorts unopened = HP__RDMA_PORTS__INIT;
    Hp__Premises premises = HP__PREMISES__INIT;
    Hp__Answer answer = HP__ANSWER__INIT;
    char socket[16];

    snprintf(socket, sizeof socket, "%u", contact.pid);
    contact.socket = socket;
    contact.machine = connection->far.host->name;
    snprintf(address, sizeof address, "%zu:%u", connection->far.host->index, contact.pid);
    snprintf(sshd, sizeof sshd, "%zu:0", connection->far.host->index);
    contact.sshd = sshd;
    contact.addresses = addresses;
    contact.n_addresses = HP_COUNT(addresses);
    contact.rdma = connection->far.host->has_rdma ? &unopened : NULL;
    answer.own_host = is_to_own_host(connection);
    answer.contact = answer.own_host ? NULL : &contact;
    answer.shares_home = connection->near.host->shares_home && connection->far.host->shares_home;
    answer.premises = &premises;
    session->answered = true;
    hp_downlink_answered(session->downlink, &answer);
}

static void greeted(struct socket *socket)
{
    struct session *session = socket->connection->state;

    if (session->answered)
        tcp_shake_hands(socket, session->contact.ticket, "");
    else if (socket == &socket->connection->far)
        arrive(socket, session);
    else
        report_answer(socket->connection, session);
}

static void failed(struct socket *socket, const struct hp_error *error)
{
    static const struct hp_error dropped = { HP__CODE__BUSY, "the connection was dropped before the login" };
    const struct session *session = socket->connection->state;
    bool was_dropped =
        !session->answered && (error->code == HP__CODE__HUNG_UP || error->code == HP__CODE__RESET);

    if (socket == &socket->connection->near)
        hp_downlink_ended(session->downlink, was_dropped ? &dropped : error);
}

static void closing(struct socket *socket)
{
    struct session *session = socket->connection->state;
    const struct agent *agent = socket->task.agent;

    if (socket == &socket->connection->near) {
        if (agent->is_ending && session->answered && !socket->heard)
            session->obituary = hp_node_incarnation(agent->node);
        return;
    }
    if (session->obituary && socket->heard)
        hp_node_learn_of_death(agent->node, session->obituary);
    if (session->started_agent && !agent->is_ending)
        hp_node_retire(agent->node, false);
}

const struct service ssh_service = { accept_login, greeted, failed, closing };

/* The host called nI also answers to nI.cluster. */
void *ssh_log_in(void *context, struct hp_downlink *downlink, const Hp__Login *login, struct hp_error *error)
{
    struct agent *agent = context;
    struct session *session = hp_alloc(sizeof *session);
    struct host *host = &world.hosts[strtoul(login->host + 1, NULL, 10)];
    struct connection *connection = connection_new(&ssh_service, session, agent->host, host);

    (void)error;
    world.logins++;
    session->downlink = downlink;
    session->earlier_pid = (uint32_t)strtoul(login->agent, NULL, 10);
    session->resumes = *login->resumes_on;
    connection->connect_by = now() + login->connect_timeout;
    connection->set_up_time = random_time(30 * HP_MILLISECOND, 60 * HP_MILLISECOND);
    socket_give(&connection->near, agent);
    return &connection->near;
}

void ssh_open_channel(void *session, struct hp_link *link)
{
    socket_carry(session, link);
    socket_greet(session);
}

void ssh_log_out(void *session)
{
    socket_close(session);
}

struct check {
    struct task task;
    struct hp_name *name;
};

void ssh_cancel_check(void *item)
{
    struct check *check = item;

    hp_timer_cancel(&check->task.timer);
    free(check);
}

static void finish_check(void *item)
{
    struct hp_name *name = ((struct check *)item)->name;

    ssh_cancel_check(item);
    hp_name_checked(name, &(Hp__Stamps){ .route = 1, .credentials = has_changed() ? random_bits() : 1 });
}

void *ssh_check(void *context, struct hp_name *name, const Hp__Check *order)
{
    struct check *check = hp_alloc(sizeof *check);

    (void)order;
    check->name = name;
    task_init(&check->task, context, finish_check, check);
    hp_timer_by(&check->task.timer,
                now() + (has_changed() && one_in(4) ? 5 * HP_SECOND : HP_MILLISECOND / 10));
    return check;
}
