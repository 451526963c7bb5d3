#include "agent/bootstrap/own_host.h"

#include <stdlib.h>
#include <string.h>

#include "agent/link/interfaces.h"
#include "system/os.h"

static bool is_own_address(const struct addrinfo *address, const struct hp_interfaces *interfaces)
{
    char ip[NI_MAXHOST] = "";

    getnameinfo(address->ai_addr, address->ai_addrlen, ip, sizeof ip, NULL, 0, NI_NUMERICHOST);
    for (size_t i = 0; i < interfaces->count; i++)
        if (strcmp(interfaces->at[i].ip, ip) == 0)
            return true;
    return hp_after(ip, "127.");
}

/* ssh tries the first address first, and ours always answers. */
bool hp_is_own_host(const char *name, const struct addrinfo *addresses)
{
    if (!addresses)
        return strcasecmp(name, hp_host_name()) == 0;
    struct hp_interfaces interfaces = hp_interfaces_read();
    bool is_own = is_own_address(addresses, &interfaces);
    free(interfaces.at);
    return is_own;
}

bool hp_is_own_name(const char *name)
{
    const char *own = hp_host_name();
    size_t short_length = strcspn(own, ".");

    return strcasecmp(name, own) == 0 || strcasecmp(name, "localhost") == 0 ||
           (strlen(name) == short_length && strncasecmp(name, own, short_length) == 0);
}
