#include "agent/link/ports.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "agent/agent.h"
#include "agent/link/connection.h"
#include "agent/link/interfaces.h"
#include "agent/link/kernel.h"
#include "agent/link/tls.h"
#include "protocol/base/list.h"
#include "system/os.h"

#define HANDSHAKE_WITHIN (10 * HP_SECOND)
enum { MOST_STRANGERS = 128 };

struct port {
    struct hp_entry entry;
    char ip[INET6_ADDRSTRLEN];
    uint16_t number;
    struct event *accepting;
};

struct stranger {
    struct hp_entry entry;
    struct hp_connection *connection;
    struct hp_tls_key key;
    struct event *deadline;
};

static struct hp_list ports, strangers;

static void stranger_free(struct stranger *stranger)
{
    hp_list_remove(&stranger->entry);
    hp_connection_free(stranger->connection);
    hp_event_free(&stranger->deadline);
    free(stranger);
}

static void on_deadline(int fd, short what, void *item)
{
    (void)fd;
    (void)what;
    stranger_free(item);
}

static void on_handshake(void *item, struct hp_connection *connection, const struct hp_error *error)
{
    struct stranger *stranger = item;
    struct hp_ticket *ticket = error ? NULL : hp_ticket_find(hp_agent.node, stranger->key.ticket);

    if (ticket) {
        hp_connection_carry(connection, hp_ticket_admit(ticket, false));
        stranger->connection = NULL;
    }
    stranger_free(stranger);
}

/* A real dialler names its ticket in its first packet, so it is the others who make room. */
static void make_room(void)
{
    size_t most = HP_MIN(MOST_STRANGERS, hp_agent.traits.soft[RLIMIT_NOFILE] / 8);
    struct stranger *victim = HP_FIRST(&strangers);

    if (strangers.count < most)
        return;
    HP_EACH (struct stranger, stranger, &strangers, entry) {
        if (stranger->key.ticket == 0) {
            victim = stranger;
            break;
        }
    }
    if (victim)
        stranger_free(victim);
}

static void on_connection(int listener, short what, void *item)
{
    int fd = hp_accept(listener, NULL);

    (void)what;
    (void)item;
    if (fd < 0)
        return;
    make_room();
    hp_tune_socket(fd);
    struct stranger *stranger = hp_alloc(sizeof *stranger);
    stranger->connection = hp_connection_new(fd);
    stranger->deadline = hp_event_new(-1, 0, on_deadline, stranger);
    hp_event_after(stranger->deadline, HANDSHAKE_WITHIN);
    hp_list_append(&strangers, &stranger->entry, stranger);
    hp_connection_secure(stranger->connection, hp_tls_server(&stranger->key), on_handshake, stranger);
}

/* Returns the number of a port on this address within the range, or 0. */
static uint16_t open_port(const struct hp_interface *interface, struct hp_port_range range)
{
    uint16_t number;

    HP_EACH (struct port, port, &ports, entry)
        if (strcmp(port->ip, interface->ip) == 0 &&
            (range.high == 0 || (port->number >= range.low && port->number <= range.high)))
            return port->number;

    int fd = hp_interface_listen(interface, range, &number);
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

struct hp_strings hp_ports_open(const struct hp_settings *settings, const char *ssh_connection)
{
    struct hp_strings addresses = { 0 }, words = { 0 };
    struct hp_interfaces interfaces = hp_interfaces_read();

    hp_strings_split(&words, ssh_connection, " ");
    for (int first = 1; first >= 0; first--) {
        for (size_t i = 0; i < interfaces.count && addresses.count < HP_MOST_ADDRESSES; i++) {
            const struct hp_interface *at = &interfaces.at[i];
            bool logged_in_by_it = words.count == 4 && strcmp(words.at[2], at->ip) == 0;
            bool wanted = settings->bootstrap == HP_BOOTSTRAP_LOCAL ? logged_in_by_it
                                                                    : hp_interface_is_wanted(at, settings);
            uint16_t number = wanted && logged_in_by_it == first ? open_port(at, settings->port_range) : 0;
            if (number != 0)
                hp_strings_take(&addresses, hp_interface_address(at, number));
        }
    }
    free(interfaces.at);
    hp_strings_free(&words);
    return addresses;
}
