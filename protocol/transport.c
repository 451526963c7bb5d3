#include "protocol/transport.h"

#include <strings.h>

#include "protocol/base/text.h"

const char *hp_transport_name(enum hp_transport transport)
{
    static const char *const names[] = { [HP_RDMA] = "rdma", [HP_TCP] = "tcp", [HP_SSH] = "ssh" };

    return names[transport];
}

static bool add(struct hp_transports *transports, const char *name, uint8_t merit)
{
    for (int i = 0; i < HP_TRANSPORTS; i++) {
        if (transports->merit[i] == 0 && strcasecmp(name, hp_transport_name((enum hp_transport)i)) == 0) {
            transports->merit[i] = merit;
            return true;
        }
    }
    return false;
}

bool hp_transports_parse(struct hp_transports *transports, const char *text)
{
    struct hp_strings names = { 0 };

    if (strcasecmp(text, "auto") == 0) {
        *transports = (struct hp_transports){ { [HP_RDMA] = 3, [HP_TCP] = 2, [HP_SSH] = 1 } };
        return true;
    }
    *transports = (struct hp_transports){ 0 };
    hp_strings_split(&names, text, ", \t");
    bool good = names.count > 0;
    for (size_t i = 0; good && i < names.count; i++)
        good = add(transports, names.at[i], (uint8_t)(HP_TRANSPORTS - i));
    hp_strings_free(&names);
    return good;
}
