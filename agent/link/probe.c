#include "agent/link/probe.h"

#include <errno.h>
#include <event2/util.h>
#include <poll.h>
#include <stdlib.h>

#include "agent/link/interfaces.h"
#include "system/os.h"

struct probe {
    int fd;
    int cause; /* Why connect has failed, or EINPROGRESS. */
};

void *hp_probe_open(void *context, const char *address)
{
    union hp_socket_address peer = { 0 };

    (void)context;
    if (evutil_parse_sockaddr_port(address, &peer.any, &(int){ sizeof peer }) < 0)
        return NULL;
    int fd = socket(peer.any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return NULL;
    struct probe *probe = hp_alloc(sizeof *probe);
    probe->fd = fd;
    probe->cause = connect(fd, &peer.any, sizeof peer) < 0 ? errno : 0;
    return probe;
}

bool hp_probe_close(void *item)
{
    struct probe *probe = item;
    int cause = probe->cause;

    if (cause == EINPROGRESS && poll(&(struct pollfd){ .fd = probe->fd, .events = POLLOUT }, 1, 0) > 0)
        getsockopt(probe->fd, SOL_SOCKET, SO_ERROR, &cause, &(socklen_t){ sizeof cause });
    hp_close(&probe->fd);
    free(probe);
    return cause == 0 || cause == ECONNREFUSED || cause == ECONNRESET || cause == EPIPE;
}
