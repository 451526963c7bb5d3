/* What each host says of itself, as node.INDEX.NAME. It goes with the first barrier, so that a job with no
 * barrier pays nothing. */
#include <stdlib.h>

#include "agent/fabric/addresses.h"
#include "agent/launch/private.h"
#include "system/os.h"

static char *host_name(void)
{
    return hp_strdup(hp_host_name());
}

static const struct {
    const char *name;
    char *(*find)(void); /* The caller frees. NULL leaves the key out. */
} node_keys[] = {
    { "name", host_name },
    { "fabric", hp_fabric_addresses },
};

void hp_node_keys_put(void)
{
    for (size_t i = 0; i < HP_COUNT(node_keys); i++) {
        char *key = hp_format("node.%u.%s", hp_crew.host_number, node_keys[i].name);
        char *value = node_keys[i].find();
        if (value)
            hp_space_put(hp_crew.space, 0, key, value, &(struct hp_error){ 0 });
        free(value);
        free(key);
    }
}
