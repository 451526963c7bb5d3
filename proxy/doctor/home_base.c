#include "proxy/doctor/home_base.h"

#include <arpa/inet.h>
#include <errno.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "system/os.h"

static char *own_machine(void)
{
    struct hp_buffer boot = { 0 };
    char network[64] = "";

    hp_read_file(&boot, "/proc/sys/kernel/random/boot_id");
    const char *id = hp_buffer_text(&boot);
    bool has_namespaces = readlink("/proc/self/ns/net", network, sizeof network - 1) > 0;
    char *machine = hp_format("%.*s %s", (int)strcspn(id, "\n"), id, has_namespaces ? network : "");
    hp_buffer_free(&boot);
    return machine;
}

static void list_addresses(struct hp_strings *addresses)
{
    struct ifaddrs *interfaces = NULL;
    char text[INET6_ADDRSTRLEN];

    getifaddrs(&interfaces);
    for (const struct ifaddrs *at = interfaces; at; at = at->ifa_next) {
        const void *address = at->ifa_addr;
        if (!address || !(at->ifa_flags & IFF_UP) || (at->ifa_flags & IFF_LOOPBACK))
            continue;
        int family = at->ifa_addr->sa_family;
        address = family == AF_INET ? (const void *)&((const struct sockaddr_in *)address)->sin_addr
                                    : &((const struct sockaddr_in6 *)address)->sin6_addr;
        if (inet_ntop(family, address, text, sizeof text))
            hp_strings_take(addresses, hp_format("%s=%s", text, at->ifa_name));
    }
    if (interfaces)
        freeifaddrs(interfaces);
}

/* On every address, as mpirun does. An IPv6 socket takes IPv4 too. */
static int listen_at(sa_family_t family, uint16_t *port)
{
    /* An IPv4 address is a prefix of this, with the port in the same place. */
    struct sockaddr_in6 address = { .sin6_family = family, .sin6_port = htons(*port) };
    socklen_t size = sizeof address;
    int fd = socket(family, SOCK_STREAM | SOCK_CLOEXEC, 0);

    setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &(int){ 0 }, sizeof(int));
    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int));
    if (fd >= 0 && (bind(fd, (void *)&address, size) < 0 || listen(fd, SOMAXCONN) < 0 ||
                    getsockname(fd, (void *)&address, &size) < 0))
        hp_close(&fd);
    *port = ntohs(address.sin6_port);
    return fd;
}

static int listen_within(struct hp_port_range range, uint16_t *port)
{
    int fd = -1;

    for (unsigned number = range.low; fd < 0 && number <= range.high; number++) {
        *port = (uint16_t)number;
        fd = listen_at(AF_INET6, port);
        if (fd < 0 && errno == EAFNOSUPPORT)
            fd = listen_at(AF_INET, port);
    }
    return fd;
}

static _Noreturn void keep_door(int listener, pid_t parent)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    while (getppid() == parent)
        close(accept(listener, NULL, NULL));
    _exit(0);
}

void hp_home_base_open(struct hp_home_base *here, const struct hp_settings *settings)
{
    pid_t self = getpid();
    uint16_t port = 0;
    struct rlimit stack = { 0 };

    getrlimit(RLIMIT_STACK, &stack);
    here->stack = stack.rlim_cur;
    gethostname(here->name, sizeof here->name - 1);
    here->machine = own_machine();
    list_addresses(&here->addresses);
    int listener =
        settings->bootstrap == HP_BOOTSTRAP_LOCAL ? -1 : listen_within(settings->port_range, &port);
    here->doorman = listener >= 0 ? fork() : -1;
    if (here->doorman == 0)
        keep_door(listener, self);
    here->port = here->doorman > 0 ? port : 0;
    hp_close(&listener);
}

void hp_home_base_close(struct hp_home_base *here)
{
    if (here->doorman > 0 && kill(here->doorman, SIGKILL) == 0)
        waitpid(here->doorman, NULL, 0);
    hp_strings_free(&here->addresses);
    free(here->machine);
}

const char *hp_home_base_interface(const struct hp_home_base *here, const char *address)
{
    return hp_variable(here->addresses.at, here->addresses.count, address);
}
