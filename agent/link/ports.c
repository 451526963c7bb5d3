#include "agent/link/ports.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "agent/agent.h"
#include "agent/link/connection.h"
#include "agent/link/interfaces.h"
#include "agent/link/kernel.h"
#include "agent/link/lobby.h"
#include "agent/link/rdma.h"
#include "agent/link/socket.h"
#include "agent/link/tls.h"
#include "protocol/base/list.h"
#include "system/os.h"

enum { MOST_RDMA_STRANGERS = 16 }; /* Each pins memory. */

struct port {
    struct hp_entry entry;
    char ip[INET6_ADDRSTRLEN];
    uint16_t number;
    struct event *accepting;
};

struct stranger {
    struct hp_lobby_place place;
    struct hp_connection *connection;
    struct hp_tls_key key;
    uint64_t source; /* As we see it; 0 over RDMA. */
};

static bool has_named_key(const void *stranger)
{
    return ((const struct stranger *)stranger)->key.ticket != 0;
}

static void stranger_free(void *item)
{
    struct stranger *stranger = item;

    hp_lobby_leave(&stranger->place);
    hp_connection_free(stranger->connection);
    free(stranger);
}

static struct hp_list ports;
static struct hp_lobby tcp_lobby = { .has_named_key = has_named_key, .turn_away = stranger_free };
static struct hp_lobby rdma_lobby = { .has_named_key = has_named_key, .turn_away = stranger_free };

static void on_handshake(void *item, struct hp_connection *connection, const struct hp_error *error)
{
    struct stranger *stranger = item;

    if (!error) {
        bool is_plain = stranger->source != 0 && stranger->source == stranger->key.source;
        hp_connection_carry(connection,
                            hp_ticket_admit(hp_agent.node, is_plain ? HP_PLAIN_TCP : HP_OTHER_MEDIUM));
        stranger->connection = NULL;
    }
    stranger_free(stranger);
}

static void challenge(struct hp_conduit *conduit, uint64_t source, struct hp_lobby *lobby, size_t most)
{
    struct stranger *stranger = hp_alloc(sizeof *stranger);

    hp_lobby_enter(lobby, &stranger->place, stranger, most);
    stranger->source = source;
    stranger->connection = hp_connection_over(conduit);
    hp_connection_secure(stranger->connection, hp_tls_server(&stranger->key), on_handshake, stranger);
}

static void on_connection(int listener, short what, void *item)
{
    int fd = hp_accept(listener, NULL);

    (void)what;
    (void)item;
    if (fd < 0)
        return;
    hp_tune_socket(fd);
    challenge(hp_socket_new(fd), hp_socket_source(fd, false), &tcp_lobby,
              HP_MIN(HP_MOST_STRANGERS, hp_agent.traits.soft[RLIMIT_NOFILE] / 8));
}

static void on_rdma_connection(struct hp_conduit *conduit)
{
    challenge(conduit, 0, &rdma_lobby, MOST_RDMA_STRANGERS);
}

/* Returns the number of a port on this address within the range, or 0. */
static uint16_t open_port(const struct hp_interface *interface, const struct hp_settings *settings)
{
    uint16_t number;

    /* One that is open is named in any case: this answer replaces those that other callers have had. */
    HP_EACH (struct port, port, &ports, entry)
        if (strcmp(port->ip, interface->ip) == 0 && hp_port_is_within(port->number, settings->port_range))
            return port->number;

    int fd = settings->transport.merit[HP_TCP] ? hp_interface_listen(interface, settings->port_range, &number)
                                               : -1;
    if (fd < 0)
        return 0;
    struct port *port = hp_alloc(sizeof *port);
    snprintf(port->ip, sizeof port->ip, "%s", interface->ip);
    port->number = number;
    port->accepting = hp_event_new(fd, EV_READ, on_connection, NULL);
    event_add(port->accepting, NULL);
    hp_list_append(&ports, &port->entry, port);
    return port->number;
}

/* The addresses to listen on, beginning with `first_ip`. */
static struct hp_interfaces choose_interfaces(const struct hp_settings *settings, const char *first_ip)
{
    bool is_local = settings->bootstrap == HP_BOOTSTRAP_LOCAL;
    const struct hp_interface *own = is_local ? hp_interface_own() : NULL;
    struct hp_interfaces all = own ? (struct hp_interfaces){ 0 } : hp_interfaces_read();
    struct hp_interfaces chosen = { .at = hp_alloc((all.count + 1) * sizeof *chosen.at) };

    if (own)
        chosen.at[chosen.count++] = *own;
    for (int first = 1; first >= 0; first--) {
        for (size_t i = 0; i < all.count; i++) {
            bool is_first = strcmp(first_ip, all.at[i].ip) == 0;
            if (is_first == first && (is_local ? is_first : hp_interface_is_wanted(&all.at[i], settings)))
                chosen.at[chosen.count++] = all.at[i];
        }
    }
    free(all.at);
    return chosen;
}

struct hp_strings hp_ports_open(const struct hp_settings *settings, const char *ssh_connection)
{
    struct hp_strings addresses = { 0 }, words = { 0 };

    hp_strings_split(&words, ssh_connection, " ");
    struct hp_interfaces interfaces = choose_interfaces(settings, words.count == 4 ? words.at[2] : "");
    for (size_t i = 0; i < interfaces.count && addresses.count < HP_MOST_ADDRESSES; i++) {
        uint16_t number = open_port(&interfaces.at[i], settings);
        if (number != 0)
            hp_strings_take(&addresses, hp_address_format(interfaces.at[i].ip, number));
    }
    free(interfaces.at);
    hp_strings_free(&words);
    return addresses;
}

static struct hp_strings open_rdma_ports(const struct hp_settings *settings, struct hp_error *error)
{
    struct hp_interfaces interfaces = choose_interfaces(settings, "");
    const struct hp_rdma_module *rdma = interfaces.count > 0 ? hp_rdma_load(error) : NULL;
    struct hp_strings addresses = { 0 };

    for (size_t i = 0; rdma && i < interfaces.count && addresses.count < HP_MOST_ADDRESSES; i++) {
        uint16_t number = rdma->listen(&interfaces.at[i], settings->port_range, on_rdma_connection, error);
        if (number != 0)
            hp_strings_take(&addresses, hp_address_format(interfaces.at[i].ip, number));
    }
    free(interfaces.at);
    return addresses;
}

static Hp__RdmaPorts *describe_rdma_ports(const struct hp_settings *settings, struct hp_error *error)
{
    struct hp_strings addresses = error->code ? (struct hp_strings){ 0 } : open_rdma_ports(settings, error);
    Hp__RdmaPorts answer = HP__RDMA_PORTS__INIT;

    hp_fail(error, HP__CODE__LOCAL, "no RDMA device has an IP address%s",
            *settings->interface ? " on the interfaces that the interface setting names"
                                 : " that the agent may use");
    Hp__Failure failure = hp_error_pack(error);
    answer.addresses = addresses.at;
    answer.n_addresses = addresses.count;
    answer.failure = addresses.count == 0 ? &failure : NULL;
    Hp__RdmaPorts *copy = hp_message_copy(&answer);
    hp_strings_free(&addresses);
    return copy;
}

Hp__RdmaPorts *hp_ports_open_rdma(void *context, const Hp__Listen *order)
{
    struct hp_settings settings;
    struct hp_error error = { 0 };

    (void)context;
    hp_settings_parse(&settings, order->settings, order->n_settings, &error);
    return describe_rdma_ports(&settings, &error);
}

Hp__RdmaPorts *hp_ports_offer_rdma(const struct hp_settings *settings)
{
    const uint8_t *merit = settings->transport.merit;

    if (!hp_rdma_is_present())
        return NULL;
    if (merit[HP_RDMA] && !merit[HP_SSH])
        return describe_rdma_ports(settings, &(struct hp_error){ 0 });
    return hp_message_copy(&(Hp__RdmaPorts)HP__RDMA_PORTS__INIT);
}
