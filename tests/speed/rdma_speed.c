/* Times the RDMA conduit alone, without TLS, as perftest times a queue pair. Each end has a process. */
#include <arpa/inet.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent/agent.h"
#include "agent/rdma/module.h"
#include "system/os.h"

static const char usage[] = "usage: rdma-speed CLIENT-IP SERVER-IP REQUEST-BYTES REPLY-BYTES ROUNDS\n"
                            "Prints the median time of a round, in microseconds.\n";

/* This end waits for `expected` bytes, and then sends `size`. */
static struct {
    struct hp_conduit *conduit;
    size_t size, expected, unsent, heard;
    hp_time *ends; /* Of the client's rounds. */
    size_t rounds, done;
} self;

static _Noreturn void die(const char *why)
{
    fprintf(stderr, "rdma-speed: %s\n", why);
    exit(EXIT_FAILURE);
}

static void send_more(void *unused)
{
    static const uint8_t bytes[2 * HP_CHUNK];

    (void)unused;
    for (size_t part = 0, sent = 0; self.unsent > 0 && sent == part; self.unsent -= sent) {
        part = HP_MIN(self.unsent, sizeof bytes);
        sent = self.conduit->kind->send(self.conduit, bytes, part);
    }
}

static void on_bytes(void *unused, const uint8_t *bytes, size_t length)
{
    (void)bytes;
    self.heard += length;
    if (self.heard < self.expected)
        return;
    self.heard = 0;
    if (self.ends)
        self.ends[self.done] = hp_clock();
    if (self.ends && self.done++ == self.rounds) {
        event_base_loopbreak(hp_agent.loop);
        return;
    }
    self.unsent = self.size;
    send_more(unused);
}

static void on_end(void *unused, const struct hp_error *error)
{
    (void)unused;
    if (self.ends)
        die(error->why);
    exit(EXIT_SUCCESS);
}

static void use(struct hp_conduit *conduit)
{
    static const struct hp_conduit_user callbacks = { on_bytes, send_more, on_end, NULL };

    self.conduit = conduit;
    conduit->callbacks = &callbacks;
}

static struct hp_interface interface_at(const char *ip)
{
    struct hp_interface interface = { .address.v4.sin_family = AF_INET };

    if (inet_pton(AF_INET, ip, &interface.address.v4.sin_addr) != 1)
        die("the addresses must be IPv4");
    return interface;
}

static int serve(const struct hp_interface *server, int port_pipe)
{
    struct hp_error error = { 0 };
    uint16_t port = hp_rdma_module.listen(server, (struct hp_port_range){ 0 }, use, &error);

    if (port == 0 || hp_write_all(port_pipe, &port, sizeof port) < 0)
        die(error.code ? error.why : "the server's address is not an RDMA device's");
    return event_base_dispatch(hp_agent.loop);
}

static int compare_times(const void *left, const void *right)
{
    return HP_ORDER(*(const hp_time *)left, *(const hp_time *)right);
}

/* One more round comes first, and includes connecting. */
static hp_time time_rounds(const struct hp_interface *client, const struct hp_interface *server)
{
    struct hp_error error = { 0 };
    struct hp_conduit *conduit = hp_rdma_module.connect(&client->address.any, &server->address.any, &error);

    if (!conduit)
        die(error.why);
    use(conduit);
    self.ends = hp_alloc((self.rounds + 1) * sizeof *self.ends);
    self.unsent = self.size;
    send_more(NULL);
    event_base_dispatch(hp_agent.loop);
    for (size_t i = 0; i < self.rounds; i++)
        self.ends[i] = self.ends[i + 1] - self.ends[i];
    qsort(self.ends, self.rounds, sizeof *self.ends, compare_times);
    return self.ends[self.rounds / 2];
}

int main(int argc, char **argv)
{
    int port_pipe[2];
    uint16_t port;

    if (argc != 6) {
        fputs(usage, stderr);
        return 2;
    }
    struct hp_interface client = interface_at(argv[1]), server = interface_at(argv[2]);
    pid_t child = pipe(port_pipe) == 0 ? fork() : -1;
    bool is_server = child == 0;
    self.size = strtoul(argv[is_server ? 4 : 3], NULL, 10);
    self.expected = strtoul(argv[is_server ? 3 : 4], NULL, 10);
    self.rounds = strtoul(argv[5], NULL, 10);
    hp_agent.loop = hp_allocated(event_base_new());
    if (is_server)
        return serve(&server, port_pipe[1]);
    if (child < 0 || close(port_pipe[1]) < 0 || read(port_pipe[0], &port, sizeof port) != sizeof port)
        die("the server has not started");
    server.address.v4.sin_port = htons(port);
    printf("%lld\n", (long long)time_rounds(&client, &server));
    kill(child, SIGTERM);
    waitpid(child, NULL, 0);
    return EXIT_SUCCESS;
}
