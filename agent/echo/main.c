/* hproxy-echo MICROSECONDS: one host's part in `hproxy fabric --check`.
 *
 * It opens an echo on each active port that has an address, and prints them. It then reads everyone's, makes
 * its own trips within the time given, and prints each. It answers calls until its input ends. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <time.h>
#include <unistd.h>

#include "agent/echo/echo.h"
#include "protocol/launch/wire.h"
#include "system/fabric.h"
#include "system/os.h"
#include "system/talk.h"

struct host {
    Hp__Echoes own;
    struct hp_echo **echoes; /* One for each of those; NULL where it has failed. */
    hp_time patience;
};

struct errand {
    struct hp_trip trip;
    Hp__Trip report;
    pthread_t thread;
    int not_started; /* An errno. */
    struct errand *next;
};

static bool is_ipv6(const Hp__Fabric__Port *port)
{
    return strchr(port->address, ':');
}

/* Hosts are taken to be cabled alike: the second InfiniBand port of each is on one network. A port that is
 * down keeps its address, and so its place. */
static char *rail_of(const Hp__Fabric *fabric, size_t index)
{
    const Hp__Fabric__Port *port = fabric->ports[index];
    size_t place = 0;

    for (size_t i = 0; i < index; i++)
        place += *fabric->ports[i]->address && is_ipv6(fabric->ports[i]) == is_ipv6(port) &&
                 strcmp(fabric->ports[i]->link_layer, port->link_layer) == 0;
    return hp_format("%s %s %zu", port->link_layer, is_ipv6(port) ? "IPv6" : "IPv4", place);
}

static void open_echo(struct host *host, const Hp__Fabric *fabric, size_t index)
{
    Hp__Echoes__Echo *self = hp_alloc(sizeof *self);
    struct hp_error error = { 0 };

    hp__echoes__echo__init(self);
    self->port = hp_port_name(fabric->ports[index]);
    self->rail = rail_of(fabric, index);
    self->address = fabric->ports[index]->address;
    if (getrandom(&self->token, sizeof self->token, 0) < 0)
        hp_fail(&error, HP__CODE__LOCAL, "the kernel gives no random numbers");
    else
        host->echoes[host->own.n_echoes] = hp_echo_open(self, &error);
    self->failure = hp_strdup(error.why);
    host->own.echoes[host->own.n_echoes++] = self;
}

static const struct hp_echo *own_echo(const struct host *host, const Hp__Echoes__Echo *named)
{
    for (size_t i = 0; i < host->own.n_echoes; i++)
        if (host->own.echoes[i]->token == named->token)
            return host->echoes[i];
    return NULL;
}

static struct errand *begin_errands(const struct host *host, const Hp__Echoes *plan)
{
    struct errand *errands = NULL;

    for (uint32_t i = 0; i < plan->n_echoes; i++) {
        const Hp__Echoes__Echo *caller = plan->echoes[i];
        const struct hp_echo *echo = own_echo(host, caller);
        for (uint32_t j = 0; echo && j < caller->n_targets && caller->targets[j] < plan->n_echoes; j++) {
            struct errand *errand = hp_alloc(sizeof *errand);
            errand->trip.from = echo;
            errand->trip.to = hp_message_copy(plan->echoes[caller->targets[j]]);
            errand->trip.awaited = "RDMA CM";
            hp__trip__init(&errand->report);
            errand->report.from = i;
            errand->report.target = j;
            errand->not_started = pthread_create(&errand->thread, NULL, hp_trip_make, &errand->trip);
            errand->next = errands;
            errands = errand;
        }
    }
    return errands;
}

static void end_errand(struct errand *errand, const struct timespec *deadline, hp_time patience)
{
    struct hp_error error = { 0 };

    if (errand->not_started) {
        hp_fail(&error, HP__CODE__LOCAL, "cannot start a thread: %s", strerror(errand->not_started));
    } else if (pthread_timedjoin_np(errand->thread, NULL, deadline) != 0) {
        hp_fail(&error, HP__CODE__LINK, "waited %g s for %s", hp_seconds(patience), errand->trip.awaited);
    } else {
        error = errand->trip.error;
        errand->report.nanoseconds = errand->trip.nanoseconds;
    }
    Hp__Trip report = errand->report;
    report.failure = error.why;
    hp_talk_send(STDOUT_FILENO, HP_MESSAGE(TRIP, trip, &report));
}

static void follow_plan(void *context, const struct hp_frame *frame, const Hp__Message *message)
{
    const struct host *host = context;

    (void)frame;
    if (!message || message->body_case != HP__MESSAGE__BODY_ECHOES)
        return;
    hp_time end = hp_wall_time(hp_clock() + host->patience);
    struct timespec deadline = { .tv_sec = end / HP_SECOND, .tv_nsec = end % HP_SECOND * 1000 };
    for (struct errand *errand = begin_errands(host, message->echoes); errand; errand = errand->next)
        end_errand(errand, &deadline, host->patience);
}

int main(int argc, char **argv)
{
    if (argc != 2) {
        fputs("hproxy-echo is run by `hproxy fabric --check`\n", stderr);
        return 2;
    }
    const Hp__Fabric *fabric = hp_fabric_read(HP_SYSFS, 0);
    struct host host = { .own = HP__ECHOES__INIT,
                         .echoes = hp_alloc(fabric->n_ports * sizeof(struct hp_echo *)),
                         .patience = strtoll(argv[1], NULL, 10) };
    struct hp_buffer input = { 0 };

    /* Each connection takes three descriptors, and a real adapter pins its three queues. */
    hp_raise_limit(RLIMIT_NOFILE);
    hp_raise_limit(RLIMIT_MEMLOCK);
    host.own.echoes = hp_alloc(fabric->n_ports * sizeof(Hp__Echoes__Echo *));
    for (size_t i = 0; i < fabric->n_ports; i++)
        if (hp_port_is_active(fabric->ports[i]) && *fabric->ports[i]->address)
            open_echo(&host, fabric, i);
    hp_talk_send(STDOUT_FILENO, HP_MESSAGE(ECHOES, echoes, &host.own));
    while (hp_read_some(STDIN_FILENO, &input, HP_CHUNK) > 0)
        hp_wire_read(&input, follow_plan, &host);
    _exit(0); /* Threads are still in the library, whose destructors must not run. */
}
