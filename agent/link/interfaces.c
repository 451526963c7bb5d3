#include "agent/link/interfaces.h"

#include <arpa/inet.h>
#include <errno.h>
#include <ifaddrs.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "system/os.h"

static bool describe(const struct ifaddrs *found, struct hp_interface *interface)
{
    union hp_socket_address *address = &interface->address;
    int family = found->ifa_addr && (found->ifa_flags & IFF_UP) ? found->ifa_addr->sa_family : AF_UNSPEC;

    if (family != AF_INET && family != AF_INET6)
        return false;
    snprintf(interface->name, sizeof interface->name, "%s", found->ifa_name);
    interface->is_loopback = found->ifa_flags & IFF_LOOPBACK;
    memcpy(address, found->ifa_addr, family == AF_INET ? sizeof address->v4 : sizeof address->v6);
    inet_ntop(family, family == AF_INET ? (void *)&address->v4.sin_addr : &address->v6.sin6_addr,
              interface->ip, sizeof interface->ip);
    return family == AF_INET || !IN6_IS_ADDR_LINKLOCAL(&address->v6.sin6_addr);
}

struct hp_interfaces hp_interfaces_read(void)
{
    struct hp_interfaces interfaces = { 0 };
    struct ifaddrs *all;

    if (getifaddrs(&all) < 0)
        return interfaces;
    for (const struct ifaddrs *at = all; at; at = at->ifa_next) {
        interfaces.at = hp_grow(interfaces.at, interfaces.count, sizeof *interfaces.at);
        interfaces.count += describe(at, &interfaces.at[interfaces.count]);
    }
    freeifaddrs(all);
    return interfaces;
}

bool hp_interface_is_wanted(const struct hp_interface *interface, const struct hp_settings *settings)
{
    if (*settings->interface)
        return hp_matches_any(settings->interface, interface->name);
    /* A login to loopback came through a tunnel, and the dialler's loopback is not ours. */
    return !interface->is_loopback;
}

static int listen_at(union hp_socket_address *address, uint16_t number)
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

int hp_interface_listen(const struct hp_interface *interface, struct hp_port_range range, uint16_t *port)
{
    union hp_socket_address address = interface->address;
    int fd = listen_at(&address, range.low);

    for (uint16_t number = range.low; fd < 0 && errno == EADDRINUSE && number < range.high;)
        fd = listen_at(&address, ++number);
    *port = ntohs(address.v4.sin_port);
    return fd;
}

static bool take_as_own(struct hp_interface *own, const char *name)
{
    union hp_socket_address *address = &own->address;

    if (inet_pton(AF_INET, name, &address->v4.sin_addr) == 1 && address->v4.sin_addr.s_addr != INADDR_ANY)
        address->any.sa_family = AF_INET;
    else if (inet_pton(AF_INET6, name, &address->v6.sin6_addr) == 1 &&
             !IN6_IS_ADDR_UNSPECIFIED(&address->v6.sin6_addr))
        address->any.sa_family = AF_INET6;
    else
        return false;
    snprintf(own->ip, sizeof own->ip, "%s", name);
    int fd = socket(address->any.sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    bool is_ours = bind(fd, &address->any, sizeof *address) == 0;
    hp_close(&fd);
    return is_ours;
}

const struct hp_interface *hp_interface_own(void)
{
    static struct hp_interface own;
    static bool has_one;
    const char *name = getenv("HPROXY_NODE");

    if (!has_one && name)
        has_one = take_as_own(&own, name);
    return has_one ? &own : NULL;
}

char *hp_address_format(const char *ip, uint16_t port)
{
    return hp_format(strchr(ip, ':') ? "[%s]:%u" : "%s:%u", ip, port);
}
