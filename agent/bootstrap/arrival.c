#include "agent/bootstrap/arrival.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#include "agent/agent.h"
#include "agent/link/interfaces.h"
#include "agent/link/ports.h"
#include "agent/link/tls.h"
#include "agent/spawn/pool.h"

/* A login's channel. The login lasts as long as it does, whether or not it comes to carry a link. */
struct channel {
    struct hp_ticket *ticket;
    struct hp_tls_key key;
};

static void on_channel_closed(void *item)
{
    struct channel *channel = item;

    hp_ticket_logged_out(channel->ticket);
    free(channel);
}

static void on_handshake(void *item, struct hp_connection *connection, const struct hp_error *error)
{
    struct channel *channel = item;
    struct hp_ticket *ticket = error ? NULL : hp_ticket_find(hp_agent.node, channel->key.ticket);

    if (ticket)
        hp_connection_carry(connection, hp_ticket_admit(ticket, HP_SSH_CHANNEL));
    else
        hp_connection_free(connection);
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

    if (hp_settings_parse(&settings, arrival->settings, arrival->n_settings, &error) == 0 &&
        socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0)
        hp_fail(&error, HP__CODE__SPAWN, "its agent cannot make a socket: %s", strerror(errno));
    if (error.code != HP__CODE__NONE) {
        send_greeting(link, NULL, &error);
        return;
    }
    struct channel *channel = hp_alloc(sizeof *channel);
    hp_random_bytes(secret, sizeof secret);
    channel->ticket = hp_ticket_issue(hp_agent.node, secret, arrival->inherited, settings.login_lifetime);
    struct hp_strings addresses = hp_ports_open(&settings, arrival->connection);
    Hp__Contact contact = hp_ticket_contact(channel->ticket);
    contact.addresses = addresses.at;
    contact.n_addresses = addresses.count;
    contact.sshd = address_of_sshd(arrival->connection);
    contact.rdma = hp_ports_offer_rdma(&settings);
    hp_connection_pass(connection, (struct hp_fds){ .at = { pair[1] }, .count = 1 });
    send_greeting(link, &contact, &error);
    hp_connection_flush(connection);
    hp_strings_free(&addresses);
    free(contact.sshd);
    hp_message_free(contact.rdma);

    hp_shepherds_warm_up();
    struct hp_connection *over_ssh = hp_connection_new(pair[0]);
    hp_connection_rides_on(over_ssh, arrival->connection, false);
    hp_connection_on_free(over_ssh, on_channel_closed);
    hp_connection_secure(over_ssh, hp_tls_server(&channel->key), on_handshake, channel);
}
