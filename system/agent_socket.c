#include "system/agent_socket.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "system/os.h"

#define LISTENING_FLAGS " 00010000 " /* In /proc/net/unix, which lists each connection by that name too. */

static socklen_t address_of(struct sockaddr_un *address, const char *name)
{
    *address = (struct sockaddr_un){ .sun_family = AF_UNIX };
    snprintf(address->sun_path + 1, sizeof address->sun_path - 1, "%s", name);
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + strlen(address->sun_path + 1));
}

/* The caller frees. */
static char *prefix_for(const struct hp_rendezvous *rendezvous)
{
    return hp_format("hproxy-%u-%08" PRIx32 "-", geteuid(), rendezvous->installation);
}

int hp_agent_socket_listen(struct hp_agent_socket *own, const struct hp_rendezvous *rendezvous,
                           bool is_logins, uint64_t random)
{
    struct sockaddr_un address;
    char *prefix = prefix_for(rendezvous);

    *own = (struct hp_agent_socket){ .pid = getpid(), .is_in_scope = true, .is_logins = is_logins };
    snprintf(own->name, sizeof own->name, "%s%08" PRIx32 "-%c-%d-%016" PRIx64, prefix, rendezvous->scope,
             is_logins ? 'l' : 'o', own->pid, random);
    free(prefix);
    socklen_t size = address_of(&address, own->name);
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd >= 0 && (bind(fd, (struct sockaddr *)&address, size) < 0 || listen(fd, SOMAXCONN) < 0))
        hp_close(&fd);
    return fd;
}

int hp_agent_socket_connect(const char *name)
{
    struct sockaddr_un address;
    socklen_t size = address_of(&address, name);
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

    errno = fd < 0 ? errno : ECONNREFUSED;
    if (fd >= 0 && (connect(fd, (struct sockaddr *)&address, size) < 0 || !hp_peer_is_us(fd) ||
                    fcntl(fd, F_SETFL, 0) < 0))
        hp_close(&fd);
    return fd;
}

bool hp_agent_socket_is_in_scope(const char *name, const struct hp_rendezvous *rendezvous)
{
    char *prefix = prefix_for(rendezvous);
    const char *rest = hp_after(name, prefix);

    free(prefix);
    return rest && strtoul(rest, NULL, 16) == rendezvous->scope;
}

static void add_socket(struct hp_agent_sockets *sockets, const char *name, const char *after_prefix,
                       uint32_t scope)
{
    char *rest;
    struct hp_agent_socket found = { .is_in_scope = strtoul(after_prefix, &rest, 16) == scope };

    found.is_logins = hp_after(rest, "-l-");
    if (!found.is_logins && !hp_after(rest, "-o-"))
        return;
    found.pid = (pid_t)strtol(rest + strlen("-o-"), NULL, 10);
    snprintf(found.name, sizeof found.name, "%s", name);
    sockets->at = hp_grow(sockets->at, sockets->count, sizeof found);
    sockets->at[sockets->count++] = found;
}

struct hp_agent_sockets hp_agent_sockets_list(const struct hp_rendezvous *rendezvous)
{
    struct hp_agent_sockets sockets = { 0 };
    struct hp_buffer table = { 0 };
    char *prefix = prefix_for(rendezvous);

    hp_read_file(&table, "/proc/self/net/unix");
    for (char *rest = hp_buffer_text(&table), *line; (line = strsep(&rest, "\n"));) {
        const char *name = hp_after_label(line, " @");
        if (hp_after(name, prefix) && strstr(line, LISTENING_FLAGS))
            add_socket(&sockets, name, name + strlen(prefix), rendezvous->scope);
    }
    hp_buffer_free(&table);
    free(prefix);
    return sockets;
}
