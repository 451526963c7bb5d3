#include "agent/rdma/listener.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "agent/rdma/manager.h"
#include "agent/rdma/stream.h"
#include "protocol/base/list.h"

enum { BACKLOG = 128 };

struct listener {
    struct hp_endpoint endpoint;
    struct hp_entry entry;
    struct hp_interface interface;
    struct rdma_cm_id *id;
    hp_rdma_accepted *accepted;
};

static struct hp_list listeners;

static void listener_free(struct listener *listener)
{
    hp_list_remove(&listener->entry);
    if (listener->id)
        rdma_destroy_id(listener->id);
    free(listener);
}

static void on_event(struct hp_endpoint *endpoint, const struct rdma_cm_event *event)
{
    struct listener *listener = HP_OWNER(endpoint, struct listener, endpoint);

    if (event->event != RDMA_CM_EVENT_CONNECT_REQUEST) { /* Its device or its address has gone. */
        listener_free(listener);
        return;
    }
    struct hp_conduit *conduit = hp_stream_accept(event->id);
    if (conduit)
        listener->accepted(conduit);
}

/* From the top, as TCP's are taken from the bottom. iWARP shares TCP's ports, and RDMA CM does not know. */
static int bind_within(struct listener *listener, struct hp_port_range range)
{
    union hp_socket_address address = listener->interface.address;

    for (uint16_t number = range.high;; number--) {
        address.v4.sin_port = htons(number); /* In the same place for both families. */
        int result = rdma_bind_addr(listener->id, &address.any);
        if (result == 0 || number == range.low || errno != EADDRINUSE)
            return result;
    }
}

static bool start(struct listener *listener, struct hp_port_range range, struct hp_error *error)
{
    bool bound = bind_within(listener, range) == 0;

    /* The address is of no RDMA device. Loopback binds all the same. */
    if (bound ? !listener->id->verbs : errno == ENODEV || errno == EADDRNOTAVAIL)
        return false;
    if (bound && rdma_listen(listener->id, BACKLOG) == 0)
        return true;
    hp_fail(error, HP__CODE__LOCAL, "cannot listen on %s: %s", listener->interface.ip, strerror(errno));
    return false;
}

static struct listener *listener_new(const struct hp_interface *interface, struct hp_port_range range,
                                     struct hp_error *error)
{
    struct listener *listener = hp_alloc(sizeof *listener);

    listener->endpoint.on_event = on_event;
    listener->interface = *interface;
    hp_list_append(&listeners, &listener->entry, listener);
    listener->id = hp_manager_new_id(&listener->endpoint, error);
    if (listener->id && start(listener, range, error))
        return listener;
    listener_free(listener);
    return NULL;
}

static uint16_t port_of(const struct listener *listener)
{
    return ntohs(rdma_get_src_port(listener->id));
}

static struct listener *find(const struct hp_interface *interface, struct hp_port_range range)
{
    HP_EACH (struct listener, listener, &listeners, entry)
        if (strcmp(listener->interface.ip, interface->ip) == 0 && hp_port_is_within(port_of(listener), range))
            return listener;
    return NULL;
}

uint16_t hp_listener_open(const struct hp_interface *interface, struct hp_port_range range,
                          hp_rdma_accepted *accepted, struct hp_error *error)
{
    struct listener *listener = find(interface, range);

    if (!listener)
        listener = listener_new(interface, range, error);
    if (!listener)
        return 0;
    listener->accepted = accepted;
    return hp_manager_port_is_active(listener->id, error) ? port_of(listener) : 0;
}
