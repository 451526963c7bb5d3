#include "agent/persistent/visit.h"

#include <errno.h>
#include <event2/util.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "agent/bootstrap/connector.h"
#include "agent/link/kernel.h"
#include "agent/persistent/card.h"
#include "agent/persistent/tunnel.h"
#include "system/os.h"

/* Long enough to repeat a lost packet, and no longer: a firewall may stand here, and not before sshd. */
#define CONNECT_WITHIN (1500 * HP_MILLISECOND)

static Hp__Greeting *find_card(const struct addrinfo *addresses)
{
    Hp__Greeting *card = NULL;
    char ip[NI_MAXHOST];

    for (const struct addrinfo *at = addresses; at && !card; at = at->ai_next)
        if (getnameinfo(at->ai_addr, at->ai_addrlen, ip, sizeof ip, NULL, 0, NI_NUMERICHOST) == 0)
            card = hp_card_read(ip);
    return card;
}

static void limit_waits(int fd, int direction, hp_time limit)
{
    struct timeval time = { .tv_sec = limit / HP_SECOND, .tv_usec = limit % HP_SECOND };

    setsockopt(fd, SOL_SOCKET, direction, &time, sizeof time);
}

static int connect_to(const char *address, hp_time limit)
{
    struct sockaddr_storage peer;
    int size = sizeof peer;

    errno = EINVAL;
    if (evutil_parse_sockaddr_port(address, (struct sockaddr *)&peer, &size) < 0)
        return -1;
    int fd = socket(peer.ss_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return -1;
    hp_tune_socket(fd);
    limit_waits(fd, SO_SNDTIMEO, HP_MIN(CONNECT_WITHIN, limit));
    limit_waits(fd, SO_RCVTIMEO, limit);
    if (connect(fd, (struct sockaddr *)&peer, (socklen_t)size) < 0)
        hp_close(&fd);
    return fd;
}

/* Returns why not, or NULL. */
static const char *open_tunnel(SSL *tls, int fd, const char *command)
{
    if (fd < 0)
        return errno == EINPROGRESS ? "no answer" : strerror(errno);
    SSL_set_fd(tls, fd);
    int result = SSL_do_handshake(tls);
    if (result != 1 && SSL_get_error(tls, result) == SSL_ERROR_WANT_READ)
        return "no answer";
    if (result != 1 || !SSL_session_reused(tls))
        return "it does not know the secret";
    return SSL_write(tls, command, (int)strlen(command) + 1) > 0 ? NULL : "it hung up";
}

void hp_persistent_visit(const struct addrinfo *addresses, const char *command, hp_time connect_timeout,
                         struct hp_error *error)
{
    Hp__Greeting *card = find_card(addresses);

    if (!card)
        return;
    const char *address = card->contact->addresses[0];
    struct hp_tls_key key = hp_tls_key_of(card->contact);
    SSL *tls = hp_tls_client(&key);

    hp_progress(HP__PHASE__IN_LOGIN, "logging in to the persistent agent at %s", address);
    signal(SIGPIPE, SIG_IGN);
    int fd = connect_to(address, connect_timeout / 2); /* The other half is ssh's. */
    const char *why_not = open_tunnel(tls, fd, command);
    if (!why_not) {
        hp_tunnel_carry(tls, STDIN_FILENO);
        _exit(0);
    }
    hp_fail(error, HP__CODE__CONNECT, "its persistent agent at %s failed: %s", address, why_not);
    signal(SIGPIPE, SIG_DFL);
    hp_close(&fd);
    SSL_free(tls);
    hp_message_free(card);
}
