#include "agent/persistent/host.h"

#include <fcntl.h>
#include <netdb.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "agent/bootstrap/base.h"
#include "agent/child.h"
#include "agent/persistent/tunnel.h"
#include "system/os.h"

enum { LONGEST_COMMAND = 64 << 10, COMMAND_WITHIN_SECONDS = 120 };

struct end {
    char ip[NI_MAXHOST], port[NI_MAXSERV];
};

static struct end name_end(int fd, bool far)
{
    struct sockaddr_storage storage;
    struct sockaddr *address = (struct sockaddr *)&storage;
    socklen_t size = sizeof storage;
    struct end end;

    if ((far ? getpeername(fd, address, &size) : getsockname(fd, address, &size)) < 0 ||
        getnameinfo(address, size, end.ip, sizeof end.ip, end.port, sizeof end.port,
                    NI_NUMERICHOST | NI_NUMERICSERV) != 0)
        _exit(255);
    return end;
}

static struct hp_strings login_environment(const struct end *client, const struct end *server)
{
    const Hp__Base *base = hp_base_from_passwd();
    struct hp_strings variables = { 0 };

    for (size_t i = 0; i < base->n_environment; i++)
        if (!hp_after(base->environment[i], "SSH_"))
            hp_strings_add(&variables, base->environment[i]);
    hp_strings_take(&variables, hp_format("SSH_CLIENT=%s %s %s", client->ip, client->port, server->port));
    hp_strings_take(&variables, hp_format("SSH_CONNECTION=%s %s %s %s", client->ip, client->port, server->ip,
                                          server->port));
    return variables;
}

static char *receive_script(SSL *tls, const char *programs)
{
    struct hp_buffer script = { 0 };

    hp_buffer_add_text(&script, "PATH=$PATH:");
    hp_quote(&script, programs);
    hp_buffer_add_text(&script, "; ");
    alarm(COMMAND_WITHIN_SECONDS);
    for (char byte = ' '; byte != '\0'; hp_buffer_add(&script, &byte, 1))
        if (script.length > LONGEST_COMMAND || SSL_read(tls, &byte, 1) != 1)
            _exit(255);
    alarm(0);
    return hp_buffer_text(&script);
}

void hp_persistent_host(SSL *tls, const char *programs)
{
    int pair[2];

    if (fork() != 0)
        return;
    struct end client = name_end(SSL_get_fd(tls), true), server = name_end(SSL_get_fd(tls), false);
    fprintf(stderr, "hproxy-agent: login from %s\n", client.ip);
    hp_title_set("hproxy-tunnel");
    setsid();
    hp_child_prepare((int[]){ -1, -1, -1, SSL_get_fd(tls) });
    fcntl(HP_CHILD_FD, F_SETFL, 0);
    SSL_set_fd(tls, HP_CHILD_FD);
    char *argv[] = { "/bin/sh", "-c", receive_script(tls, programs), NULL };
    pid_t shell = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0 ? -1 : fork();
    if (shell == 0) {
        hp_child_prepare((int[]){ pair[1], pair[1], pair[1], -1 });
        execve(argv[0], argv, login_environment(&client, &server).at);
    }
    if (shell <= 0)
        _exit(255);
    close(pair[1]);
    signal(SIGPIPE, SIG_IGN);
    hp_tunnel_carry(tls, pair[0]);
    _exit(0);
}
