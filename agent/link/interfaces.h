/* This host's addresses that peers could use, and listening on one. */
#pragma once

#include <net/if.h>
#include <netinet/in.h>

#include "protocol/settings.h"

struct hp_interface {
    char name[IF_NAMESIZE], ip[INET6_ADDRSTRLEN];
    bool is_loopback;
    union hp_socket_address {
        struct sockaddr any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
    } address;
};

struct hp_interfaces {
    struct hp_interface *at; /* The caller frees. */
    size_t count;
};

struct hp_interfaces hp_interfaces_read(void); /* One for each address. */
bool hp_interface_is_wanted(const struct hp_interface *interface, const struct hp_settings *settings);

/* Under `bootstrap = local`, an agent whose name is an address of this machine listens there alone, and dials
 * from there. NULL for any other. */
const struct hp_interface *hp_interface_own(void);

/* A non-blocking socket on the first free port of the range, or -1. */
int hp_interface_listen(const struct hp_interface *interface, struct hp_port_range range, uint16_t *port);
char *hp_address_format(const char *ip, uint16_t port); /* The caller frees. */
