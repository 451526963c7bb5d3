#include "agent/fabric/addresses.h"

#include "protocol/base/memory.h"
#include "protocol/frame.h"
#include "system/fabric.h"

/* With no spaces, so that PMI can carry it. */
char *hp_fabric_addresses(void)
{
    Hp__Fabric *fabric = hp_fabric_read(HP_SYSFS, 0);
    struct hp_buffer list = { 0 };

    for (size_t i = 0; i < fabric->n_ports; i++) {
        const Hp__Fabric__Port *port = fabric->ports[i];
        if (hp_port_is_active(port))
            hp_buffer_add_format(&list, "%sdevice=%s,port=%u,gid=%s,gid_index=%u,lid=%u,address=%s",
                                 list.length > 0 ? ";" : "", port->device, port->number, port->gid,
                                 port->gid_index, port->lid, port->address);
    }
    char *addresses = list.length > 0 ? hp_strdup(hp_buffer_text(&list)) : NULL;
    hp_buffer_free(&list);
    hp_message_free(fabric);
    return addresses;
}
