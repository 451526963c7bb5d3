#include "agent/rdma/manager.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "agent/agent.h"
#include "protocol/base/text.h"

static struct rdma_event_channel *channel;
static struct event *readable;

/* Some drivers cannot finish removing a device while it is open. Only a new listing tells librdmacm to close
 * it with its last identifier. */
static void let_go_of_removed_devices(void)
{
    struct ibv_context **devices = rdma_get_devices(NULL);

    if (devices)
        rdma_free_devices(devices);
}

static void on_readable(int fd, short what, void *item)
{
    struct rdma_cm_event *received;
    char words[HP_REJECTION_SIZE + 1] = "";

    (void)fd;
    (void)what;
    (void)item;
    if (rdma_get_cm_event(channel, &received) < 0)
        return;
    struct rdma_cm_event event = *received;
    struct rdma_conn_param *peer = &event.param.conn;
    if (event.event == RDMA_CM_EVENT_REJECTED && peer->private_data)
        memcpy(words, peer->private_data, HP_MIN(peer->private_data_len, HP_REJECTION_SIZE));
    peer->private_data = hp_make_printable(words);
    rdma_ack_cm_event(received);

    struct hp_endpoint *endpoint = event.id->context; /* A connection request has its listener's. */
    endpoint->on_event(endpoint, &event);
    if (event.event == RDMA_CM_EVENT_DEVICE_REMOVAL)
        let_go_of_removed_devices();
}

static bool open_channel(void)
{
    /* The agent forks. Before Linux 5.12 that would part it from the pages that the adapter writes to. */
    ibv_fork_init();
    channel = rdma_create_event_channel();
    if (!channel)
        return false;
    fcntl(channel->fd, F_SETFL, O_NONBLOCK);
    readable = hp_event_new(channel->fd, EV_READ, on_readable, NULL);
    event_add(readable, NULL);
    return true;
}

struct rdma_cm_id *hp_manager_new_id(struct hp_endpoint *endpoint, struct hp_error *error)
{
    struct rdma_cm_id *id;

    if ((channel || open_channel()) && rdma_create_id(channel, &id, endpoint, RDMA_PS_TCP) == 0)
        return id;
    hp_fail(error, HP__CODE__LOCAL, "cannot use /dev/infiniband/rdma_cm: %s", strerror(errno));
    return NULL;
}

bool hp_manager_port_is_active(struct rdma_cm_id *id, struct hp_error *error)
{
    struct ibv_port_attr port;

    if (ibv_query_port(id->verbs, id->port_num, &port) == 0 && port.state == IBV_PORT_ACTIVE)
        return true;
    hp_fail(error, HP__CODE__LOCAL, "port %s/%u is down", ibv_get_device_name(id->verbs->device),
            id->port_num);
    return false;
}
