/* The calling host, as a launcher would present it to its daemons: a name, and a port to call back. */
#pragma once

#include <sys/resource.h>
#include <sys/types.h>

#include "protocol/base/text.h"
#include "protocol/settings.h"

struct hp_home_base {
    char name[256];
    char *machine;               /* As probe.sh tells it. Equal for hosts that share a network stack. */
    struct hp_strings addresses; /* ADDRESS=INTERFACE, without loopback's. */
    rlim_t stack;
    uint16_t port; /* 0 if none is open. */
    pid_t doorman; /* Accepts each connection to the port, and closes it. */
};

void hp_home_base_open(struct hp_home_base *here, const struct hp_settings *settings);
void hp_home_base_close(struct hp_home_base *here);

/* NULL if the address is not this host's. */
const char *hp_home_base_interface(const struct hp_home_base *here, const char *address);
