#include "agent/link/kernel.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <unistd.h>

#include "protocol/base/text.h"
#include "tests/unit/unit.h"

static uint16_t port_of(int fd)
{
    struct sockaddr_in address = { 0 };

    assert_int_equal(getsockname(fd, (struct sockaddr *)&address, &(socklen_t){ sizeof address }), 0);
    return ntohs(address.sin_port);
}

static unsigned probes_sent(int fd)
{
    struct tcp_info info;

    assert_int_equal(getsockopt(fd, IPPROTO_TCP, TCP_INFO, &info, &(socklen_t){ sizeof info }), 0);
    return info.tcpi_backoff;
}

/* The second probe of a closed window comes too soon after the first to be answered. */
TEST(a_peer_that_does_not_read_still_answers)
{
    static const char filler[1 << 16];
    struct sockaddr_in address = { .sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
    int listener = socket(AF_INET, SOCK_STREAM, 0), writer = socket(AF_INET, SOCK_STREAM, 0);

    assert_int_equal(bind(listener, (struct sockaddr *)&address, sizeof address), 0);
    assert_int_equal(listen(listener, 1), 0);
    address.sin_port = htons(port_of(listener));
    assert_int_equal(connect(writer, (struct sockaddr *)&address, sizeof address), 0);
    char *ssh_connection = hp_format("127.0.0.1 %u 127.0.0.1 %u", port_of(writer), port_of(listener));

    alarm(60);
    while (probes_sent(writer) < 2)
        if (poll(&(struct pollfd){ .fd = writer, .events = POLLOUT }, 1, 10) == 1)
            send(writer, filler, sizeof filler, MSG_DONTWAIT);
    assert_true(hp_kernel_answers(writer));
    assert_true(hp_kernel_answers_ssh(ssh_connection, true));
    free(ssh_connection);
    close(writer);
    close(listener);
}

int main(void)
{
    const struct CMUnitTest tests[] = { cmocka_unit_test(a_peer_that_does_not_read_still_answers) };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
