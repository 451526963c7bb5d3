/* Whether a name means the machine that we are on, so that no login is needed. */
#pragma once

#include <netdb.h>
#include <stdbool.h>

/* By its addresses. A name that has none can only be our own very name. */
bool hp_is_own_host(const char *name, const struct addrinfo *addresses);
/* Where nothing may be looked up, or names are not the resolver's. The short form of ours counts too. */
bool hp_is_own_name(const char *name);
