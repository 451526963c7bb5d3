#include "agent/bootstrap/arrival.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#include "agent/agent.h"
#include "agent/bootstrap/session.h"
#include "agent/link/interfaces.h"
#include "agent/link/ports.h"
#include "agent/link/tls.h"
#include "agent/spawn/pool.h"

struct channel {
    struct hp_tls_key key;
    bool is_own; /* Of the login that started us. That lasts as long as it does, with or without a link. */
};

static uint64_t own_fingerprint;

/* PAM has closed the session that our commands run in, so the next ones need a new login. */
static void on_channel_closed(void *item)
{
    struct channel *channel = item;

    if (channel->is_own)
        hp_node_retire(hp_agent.node, false);
    free(channel);
}

static void on_handshake(void *item, struct hp_connection *connection, const struct hp_error *error)
{
    (void)item;
    if (error)
        hp_connection_free(connection);
    else
        hp_connection_carry(connection, hp_ticket_admit(hp_agent.node, HP_SSH_CHANNEL));
}

static void send_greeting(struct hp_link *link, Hp__Contact *contact, const struct hp_error *error)
{
    Hp__Failure failure = hp_error_pack(error);
    Hp__Greeting greeting = HP__GREETING__INIT;

    greeting.contact = contact;
    greeting.failure = contact ? NULL : &failure;
    hp_link_send_message(link, 0, HP_MESSAGE(GREETING, greeting, &greeting));
}

/* NULL for a login that came by no network, or through a tunnel to loopback. The caller frees. */
static char *address_of_sshd(const char *ssh_connection)
{
    struct hp_strings words = { 0 };
    char *address = NULL;

    hp_strings_split(&words, ssh_connection, " ");
    if (words.count == 4 && !hp_matches_any("127.*,::1", words.at[2]))
        address = hp_address_format(words.at[2], (uint16_t)strtoul(words.at[3], NULL, 10));
    hp_strings_free(&words);
    return address;
}

void hp_arrival_greet(const Hp__Arrival *arrival, struct hp_link *link, struct hp_connection *connection)
{
    struct hp_error error = { 0 };
    struct hp_settings settings;
    uint8_t secret[HP_SECRET_SIZE];
    int pair[2] = { -1, -1 };
    bool is_first = hp_ticket_contact(hp_agent.node).ticket == 0;

    if (!is_first && !arrival->resume &&
        (hp_node_is_retired(hp_agent.node) || arrival->fingerprint != own_fingerprint)) {
        hp_link_send_message(link, 0, HP_BARE(RETRY, retry)); /* It is to start an agent of its own. */
        return;
    }
    if (hp_settings_parse(&settings, arrival->settings, arrival->n_settings, &error) == 0 &&
        socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0)
        hp_fail(&error, HP__CODE__SPAWN, "its agent cannot make a socket: %s", strerror(errno));
    if (error.code != HP__CODE__NONE) {
        send_greeting(link, NULL, &error);
        return;
    }
    struct channel *channel = hp_alloc(sizeof *channel);
    channel->is_own = is_first;
    if (is_first) {
        own_fingerprint = arrival->fingerprint;
        hp_random_bytes(secret, sizeof secret);
        hp_ticket_issue(hp_agent.node, secret);
    }
    if (!arrival->resume)
        hp_ticket_validate(hp_agent.node, arrival->inherited, arrival->lifetime);
    struct hp_strings addresses = hp_ports_open(&settings, arrival->connection);
    Hp__Contact contact = hp_ticket_contact(hp_agent.node);
    contact.addresses = addresses.at;
    contact.n_addresses = addresses.count;
    contact.sshd = address_of_sshd(arrival->connection);
    contact.machine = hp_session_place(arrival->connection);
    contact.rdma = hp_ports_offer_rdma(&settings);
    hp_connection_pass(connection, (struct hp_fds){ .at = { pair[1] }, .count = 1 });
    send_greeting(link, &contact, &error);
    hp_connection_flush(connection);
    hp_strings_free(&addresses);
    free(contact.sshd);
    free(contact.machine);
    hp_message_free(contact.rdma);

    hp_shepherds_warm_up();
    struct hp_connection *over_ssh = hp_connection_new(pair[0]);
    hp_connection_rides_on(over_ssh, arrival->connection, false);
    hp_connection_on_free(over_ssh, on_channel_closed);
    hp_connection_secure(over_ssh, hp_tls_server(&channel->key), on_handshake, channel);
}
