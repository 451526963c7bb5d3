/* What a login rests on at the calling end: how to list that, and how to find what it is now. These block. */
#pragma once

#include <netdb.h>

#include "agent/bootstrap/ssh_config.h"

/* For the connector, which never frees them. */
Hp__Premises hp_premises_of(const struct hp_ssh_config *config, const Hp__Login *order);
void hp_premises_add_kerberos(Hp__Premises *premises, const struct hp_ssh_config *config);

/* Returns getaddrinfo's result. `port` may be NULL. */
int hp_premises_resolve(const Hp__Premises *premises, const char *port, struct addrinfo **addresses);
/* `addresses` may be NULL. `config` counts only for a computed route. Neither stamp is ever 0. */
uint64_t hp_route_stamp(const Hp__Premises *premises, const struct addrinfo *addresses,
                        const struct hp_ssh_config *config);
uint64_t hp_files_stamp(const Hp__Check *check);
uint64_t hp_keys_stamp(const Hp__Check *check); /* Of what the ssh-agent and the Kerberos cache hold. */
