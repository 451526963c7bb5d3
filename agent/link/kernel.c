#include "agent/link/kernel.h"

#include <arpa/inet.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>

#include "agent/link/interfaces.h"
#include "protocol/base/text.h"
#include "protocol/frame.h"
#include "system/os.h"

enum { NEXT_PROBE_WITHIN_MS = 2000 };

/* A stopped reader's window closes, and we probe it ever more slowly. Its kernel answers at most twice a
 * second (tcp_invalid_ratelimit), so an early probe goes unanswered. */
static bool is_answered(const struct tcp_info *info)
{
    bool probed_too_soon = info->tcpi_probes == 1 && info->tcpi_last_ack_recv < NEXT_PROBE_WITHIN_MS;

    return info->tcpi_retransmits == 0 && (info->tcpi_probes == 0 || probed_too_soon);
}

bool hp_kernel_answers(int tcp_socket)
{
    struct tcp_info info;
    socklen_t size = sizeof info;

    return getsockopt(tcp_socket, IPPROTO_TCP, TCP_INFO, &info, &size) == 0 &&
           info.tcpi_state == TCP_ESTABLISHED && is_answered(&info);
}

static bool describe_socket(struct inet_diag_req_v2 *query, const char *ssh_connection, bool as_client)
{
    struct hp_strings words = { 0 };
    bool described = false;

    hp_strings_split(&words, ssh_connection, " ");
    if (words.count == 4) {
        char **near = words.at + (as_client ? 0 : 2), **far = words.at + (as_client ? 2 : 0);
        query->sdiag_family = strchr(near[0], ':') ? AF_INET6 : AF_INET;
        query->id.idiag_sport = htons((uint16_t)strtoul(near[1], NULL, 10));
        query->id.idiag_dport = htons((uint16_t)strtoul(far[1], NULL, 10));
        described = inet_pton(query->sdiag_family, near[0], query->id.idiag_src) == 1 &&
                    inet_pton(query->sdiag_family, far[0], query->id.idiag_dst) == 1;
    }
    hp_strings_free(&words);
    return described;
}

bool hp_kernel_answers_ssh(const char *ssh_connection, bool as_client)
{
    struct {
        struct nlmsghdr header;
        struct inet_diag_req_v2 query;
    } request = {
        .header = { .nlmsg_len = sizeof request,
                    .nlmsg_type = SOCK_DIAG_BY_FAMILY,
                    .nlmsg_flags = NLM_F_REQUEST },
        .query = { .sdiag_protocol = IPPROTO_TCP,
                   .idiag_ext = 1 << (INET_DIAG_INFO - 1),
                   .idiag_states = ~0U,
                   .id.idiag_cookie = { INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE } },
    };
    struct {
        struct nlmsghdr header;
        struct inet_diag_msg socket;
        struct rtattr attributes[256];
    } reply = { 0 };
    struct tcp_info info = { 0 };
    int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, NETLINK_SOCK_DIAG);

    bool found = fd >= 0 && describe_socket(&request.query, ssh_connection, as_client) &&
                 send(fd, &request, sizeof request, 0) > 0 && recv(fd, &reply, sizeof reply, 0) > 0 &&
                 reply.header.nlmsg_type == SOCK_DIAG_BY_FAMILY;
    hp_close(&fd);
    size_t left = found ? sizeof reply.attributes : 0;
    for (struct rtattr *at = reply.attributes; RTA_OK(at, left); at = RTA_NEXT(at, left))
        if (at->rta_type == INET_DIAG_INFO)
            memcpy(&info, RTA_DATA(at), HP_MIN(RTA_PAYLOAD(at), sizeof info));
    return is_answered(&info);
}

uint64_t hp_socket_source(int tcp_socket, bool as_client)
{
    union hp_socket_address source = { 0 };
    socklen_t size = sizeof source;

    if ((as_client ? getsockname(tcp_socket, &source.any, &size)
                   : getpeername(tcp_socket, &source.any, &size)) < 0)
        return 0;
    uint64_t hash = hp_hash(0, &source.v4.sin_port, sizeof source.v4.sin_port); /* IPv6 has it there too. */
    return source.any.sa_family == AF_INET ? hp_hash(hash, &source.v4.sin_addr, sizeof source.v4.sin_addr)
                                           : hp_hash(hash, &source.v6.sin6_addr, sizeof source.v6.sin6_addr);
}

void hp_tune_socket(int tcp_socket)
{
    setsockopt(tcp_socket, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
    /* Stream data waits in our queue, where control frames can overtake it, rather than in the kernel's. */
    setsockopt(tcp_socket, IPPROTO_TCP, TCP_NOTSENT_LOWAT, &(int){ 2 * HP_CHUNK }, sizeof(int));
    /* A handshake that a stopped agent leaves unanswered has no heartbeats to show that its host has gone. */
    setsockopt(tcp_socket, SOL_SOCKET, SO_KEEPALIVE, &(int){ 1 }, sizeof(int));
    setsockopt(tcp_socket, IPPROTO_TCP, TCP_KEEPIDLE, &(int){ 5 }, sizeof(int));
    setsockopt(tcp_socket, IPPROTO_TCP, TCP_KEEPINTVL, &(int){ 5 }, sizeof(int));
    setsockopt(tcp_socket, IPPROTO_TCP, TCP_KEEPCNT, &(int){ 127 }, sizeof(int)); /* The most. */
}
