#include "agent/bootstrap/ssh_connect.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <string.h>

#include "agent/bootstrap/connector.h"
#include "system/os.h"

enum { MOST_ADDRESSES = 16, STAGGER_MS = 250 };

static int begin(const struct addrinfo *address)
{
    char ip[NI_MAXHOST];

    if (getnameinfo(address->ai_addr, address->ai_addrlen, ip, sizeof ip, NULL, 0, NI_NUMERICHOST) == 0)
        hp_detail(2, "trying %s", ip);
    int fd = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd >= 0 && connect(fd, address->ai_addr, address->ai_addrlen) < 0 && errno != EINPROGRESS)
        hp_close(&fd);
    return fd;
}

/* Returns the first socket to connect, or -1 with errno set. */
static int race(const struct addrinfo *next, struct pollfd *tries)
{
    size_t begun = 0, pending = 0;
    int cause = 0;

    while (pending > 0 || (next && begun < MOST_ADDRESSES)) {
        if (next && begun < MOST_ADDRESSES) {
            tries[begun] = (struct pollfd){ .fd = begin(next), .events = POLLOUT };
            cause = errno;
            pending += tries[begun++].fd >= 0;
            next = next->ai_next;
        }
        poll(tries, begun, pending > 0 ? STAGGER_MS : 0);
        for (size_t i = 0; i < begun; i++) {
            if (!tries[i].revents)
                continue;
            getsockopt(tries[i].fd, SOL_SOCKET, SO_ERROR, &cause, &(socklen_t){ sizeof cause });
            if (cause == 0 || cause == ECONNRESET || cause == EPIPE) /* Dropped by a busy sshd: seen later. */
                return tries[i].fd;
            hp_close(&tries[i].fd);
            pending--;
        }
    }
    errno = cause;
    return -1;
}

int hp_ssh_connect(const struct hp_ssh_config *config, const struct addrinfo *addresses)
{
    struct pollfd tries[MOST_ADDRESSES] = { 0 };
    struct hp_error error = { 0 };

    hp_progress(HP__PHASE__IN_CONNECT, "connecting to port %s", hp_ssh_value(config, "port"));
    int fd = race(addresses, tries);
    if (fd < 0) {
        hp_fail(&error, HP__CODE__CONNECT, "port %s: %s", hp_ssh_value(config, "port"), strerror(errno));
        hp_connector_fail(&error);
    }
    for (size_t i = 0; i < MOST_ADDRESSES; i++)
        if (tries[i].events && tries[i].fd != fd)
            hp_close(&tries[i].fd);
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
    return fd;
}
