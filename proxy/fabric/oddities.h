/* Judges each port of a cluster beside the others. Ports of one name and link layer are peers. */
#pragma once

#include <stdbool.h>

#include "protocol/hproxy.pb-c.h"

/* The worst first. */
enum hp_oddity {
    HP_PORT_DOWN,
    HP_PORT_SLOW,
    HP_PORT_ERRING,
    HP_PORT_STUCK, /* An error counter can rise no more. */
    HP_PORT_FINE,
    HP_PORT_UNUSED, /* Down on all its peers too, beside a port that is active. */
};

struct hp_judged_port {
    size_t host, place;
    const Hp__Fabric__Port *port;
    uint32_t usual_rate; /* The median. */
    bool down_everywhere;
    enum hp_oddity oddity;
    char *note; /* All that is odd: "errors rising: symbol_error +3". Empty for a fine port. */
};

struct hp_judged_ports {
    struct hp_judged_port *at; /* The odd ones first, and else in the order given. */
    size_t count;
};

/* Borrows from `fabrics`, which has one for each host, or NULL. */
struct hp_judged_ports hp_ports_judge(Hp__Fabric *const *fabrics, size_t hosts);
void hp_judged_ports_free(struct hp_judged_ports *ports);
