#include "agent/link/ports.h"

#include <arpa/inet.h>
#include <errno.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <stdlib.h>
#include <string.h>

#include "agent/agent.h"
#include "agent/link/connection.h"
#include "agent/link/kernel.h"
#include "agent/link/tls.h"
#include "protocol/base/list.h"
#include "system/os.h"

#define HANDSHAKE_WITHIN (10 * HP_SECOND)
enum { MOST_STRANGERS = 128 };

union address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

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

static int listen_at(union address *address, uint16_t number)
{
    socklen_t size = address->any.sa_family == AF_INET ? sizeof address->v4 : sizeof address->v6;
    int fd = socket(address->any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

    address->v4.sin_port = htons(number); /* In the same place for both families. */
    if (fd >= 0 && (setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) < 0 ||
                    bind(fd, &address->any, size) < 0 || listen(fd, SOMAXCONN) < 0 ||
                    getsockname(fd, &address->any, &size) < 0))
        hp_close(&fd);
    return fd;
}

/* Returns the number of a port on this address within the range, or 0. */
static uint16_t open_port(union address address, const char *ip, struct hp_port_range range)
{
    HP_EACH (struct port, port, &ports, entry)
        if (strcmp(port->ip, ip) == 0 &&
            (range.high == 0 || (port->number >= range.low && port->number <= range.high)))
            return port->number;

    int fd = listen_at(&address, range.low);
    for (uint16_t number = range.low; fd < 0 && errno == EADDRINUSE && number < range.high;)
        fd = listen_at(&address, ++number);
    if (fd < 0)
        return 0;
    struct port *port = hp_alloc(sizeof *port);
    snprintf(port->ip, sizeof port->ip, "%s", ip);
    port->number = ntohs(address.v4.sin_port);
    port->accepting = hp_event_new(fd, EV_READ, on_connection, NULL);
    event_add(port->accepting, NULL);
    hp_list_append(&ports, &port->entry, port);
    return port->number;
}

/* Fills in `address` and `ip`, if the interface has one that peers could use. */
static bool read_address(const struct ifaddrs *interface, union address *address, char *ip)
{
    int family =
        interface->ifa_addr && (interface->ifa_flags & IFF_UP) ? interface->ifa_addr->sa_family : AF_UNSPEC;

    if (family != AF_INET && family != AF_INET6)
        return false;
    memcpy(address, interface->ifa_addr, family == AF_INET ? sizeof address->v4 : sizeof address->v6);
    inet_ntop(family, family == AF_INET ? (void *)&address->v4.sin_addr : &address->v6.sin6_addr, ip,
              INET6_ADDRSTRLEN);
    return family == AF_INET || !IN6_IS_ADDR_LINKLOCAL(&address->v6.sin6_addr);
}

static bool is_wanted(const struct ifaddrs *interface, const struct hp_settings *settings,
                      bool logged_in_by_it)
{
    if (settings->bootstrap == HP_BOOTSTRAP_LOCAL)
        return logged_in_by_it;
    if (*settings->interface)
        return hp_matches_any(settings->interface, interface->ifa_name);
    /* A login to loopback came through a tunnel, and the dialler's loopback is not ours. */
    return !(interface->ifa_flags & IFF_LOOPBACK);
}

struct hp_strings hp_ports_open(const struct hp_settings *settings, const char *ssh_connection)
{
    struct hp_strings addresses = { 0 }, words = { 0 };
    struct ifaddrs *interfaces = NULL;

    hp_strings_split(&words, ssh_connection, " ");
    getifaddrs(&interfaces);
    for (int first = 1; first >= 0; first--) {
        for (struct ifaddrs *at = interfaces; at && addresses.count < HP_MOST_ADDRESSES; at = at->ifa_next) {
            union address address;
            char ip[INET6_ADDRSTRLEN];
            if (!read_address(at, &address, ip))
                continue;
            bool logged_in_by_it = words.count == 4 && strcmp(words.at[2], ip) == 0;
            if (logged_in_by_it != first || !is_wanted(at, settings, logged_in_by_it))
                continue;
            uint16_t number = open_port(address, ip, settings->port_range);
            if (number != 0)
                hp_strings_take(&addresses, hp_format(strchr(ip, ':') ? "[%s]:%u" : "%s:%u", ip, number));
        }
    }
    if (interfaces)
        freeifaddrs(interfaces);
    hp_strings_free(&words);
    return addresses;
}
