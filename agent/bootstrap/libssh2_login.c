#include "agent/bootstrap/libssh2_login.h"

#include <errno.h>
#include <libssh2.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "agent/bootstrap/connector.h"
#include "agent/bootstrap/forced.h"
#include "agent/bootstrap/known_hosts.h"
#include "agent/bootstrap/ssh_connect.h"
#include "agent/bootstrap/ssh_keys.h"
#include "system/os.h"

enum { STATUS_COMES_WITHIN_MS = 1000 };

static int sshd = -1;
static bool command_is_forced;
static size_t bytes_received; /* From sshd. */

static const char *what_needs_ssh(const struct hp_ssh_config *config)
{
    static const char *const keywords[] = {
        "proxyjump",         "proxycommand",     "bindaddress",
        "bindinterface",     "checkhostip",      "revokedhostkeys",
        "knownhostscommand", "verifyhostkeydns", "gssapidelegatecredentials",
        "gssapikeyexchange", "certificatefile",  "hostbasedauthentication",
    };
    const char *preferred = hp_ssh_value(config, "preferredauthentications");

    for (size_t i = 0; i < HP_COUNT(keywords); i++)
        if (hp_ssh_is_on(config, keywords[i]))
            return hp_format("the configuration has %s", keywords[i]);
    if (hp_ssh_has_master(config))
        return "it has a shared connection open";
    if (strtol(hp_ssh_value(config, "connectionattempts"), NULL, 10) > 1)
        return "the configuration has connectionattempts";
    if (!hp_ssh_is_on(config, "pubkeyauthentication") || (*preferred && !hp_after(preferred, "publickey")))
        return "the configuration prefers another way than a key";
    return NULL;
}

/* libssh2 reads from ssh-agent by this too. There it can neither wait for an answer nor see the end. */
static ssize_t receive(libssh2_socket_t fd, void *bytes, size_t length, int flags, void **context)
{
    (void)context;
    /* sshd holds back small packets until the last is acknowledged, so each delayed ACK would cost 40 ms. */
    setsockopt(fd, IPPROTO_TCP, TCP_QUICKACK, &(int){ 1 }, sizeof(int));
    ssize_t got = recv(fd, bytes, length, fd == sshd ? flags | MSG_DONTWAIT : flags);
    if (got <= 0)
        return got < 0 ? -errno : -ECONNRESET;
    if (fd != sshd)
        return got;
    if (bytes_received == 0)
        hp_progress(HP__PHASE__IN_LOGIN, "sshd answers");
    bytes_received += (size_t)got;
    return got;
}

/* After a partial send libssh2 allows only the same call again, so never make one. */
static ssize_t send_whole(libssh2_socket_t fd, const void *bytes, size_t length, int flags, void **context)
{
    (void)flags;
    (void)context;
    return hp_write_all(fd, bytes, length) < 0 ? -errno : (ssize_t)length;
}

static void take_debug_message(LIBSSH2_SESSION *session, int always_shown, const char *message, int length,
                               const char *language, int language_length, void **context)
{
    char *text = hp_strndup(message ? message : "", message ? (size_t)length : 0);

    (void)session;
    (void)always_shown;
    (void)language;
    (void)language_length;
    (void)context;
    command_is_forced |= hp_forced_is_announced(text);
    free(text);
}

/* The configuration's host key algorithms for which we know a key. */
static char *host_key_algorithms(const struct hp_ssh_config *config, const struct hp_strings *known)
{
    struct hp_strings allowed = { 0 }, chosen = { 0 };

    hp_strings_split(&allowed, hp_ssh_value(config, "hostkeyalgorithms"), ",");
    for (size_t i = 0; i < allowed.count; i++) {
        const char *type = hp_matches_any("rsa-sha2-???", allowed.at[i]) ? "ssh-rsa" : allowed.at[i];
        for (size_t j = 0; j < known->count; j++) {
            const char *rest = hp_after(known->at[j], type);
            if (rest && *rest == ' ' && !hp_strings_contain(&chosen, allowed.at[i]))
                hp_strings_add(&chosen, allowed.at[i]);
        }
    }
    return hp_join(chosen.at, chosen.count, ",");
}

/* Fails if libssh2 has none of the names. It would drop the others itself, but 1.10 does that with an
 * overlapping memcpy. */
static bool prefer(LIBSSH2_SESSION *session, int method, const char *names)
{
    struct hp_strings wanted = { 0 }, usable = { 0 };
    const char **supported = NULL;
    int count = libssh2_session_supported_algs(session, method, &supported);

    hp_strings_split(&wanted, names, ",");
    for (size_t i = 0; i < wanted.count; i++)
        for (int j = 0; j < count; j++)
            if (strcmp(wanted.at[i], supported[j]) == 0)
                hp_strings_add(&usable, wanted.at[i]);
    char *list = hp_join(usable.at, usable.count, ",");
    bool chosen = usable.count > 0 && libssh2_session_method_pref(session, method, list) == 0;
    free(list);
    hp_strings_free(&usable);
    hp_strings_free(&wanted);
    libssh2_free(session, supported);
    return chosen;
}

static bool choose_algorithms(LIBSSH2_SESSION *session, const struct hp_ssh_config *config,
                              const struct hp_strings *known)
{
    const struct {
        int method;
        const char *names;
    } choices[] = {
        { LIBSSH2_METHOD_KEX, hp_ssh_value(config, "kexalgorithms") },
        /* Then again with two flags, which would pass for algorithms. 1.11.0 leaves them out of a list that
         * it is given, and then signs with SHA-1 for RSA keys. */
        { LIBSSH2_METHOD_KEX,
          hp_format("%s,ext-info-c,kex-strict-c-v00@openssh.com", hp_ssh_value(config, "kexalgorithms")) },
        { LIBSSH2_METHOD_HOSTKEY, host_key_algorithms(config, known) },
        { LIBSSH2_METHOD_CRYPT_CS, hp_ssh_value(config, "ciphers") },
        { LIBSSH2_METHOD_CRYPT_SC, hp_ssh_value(config, "ciphers") },
        { LIBSSH2_METHOD_MAC_CS, hp_ssh_value(config, "macs") },
        { LIBSSH2_METHOD_MAC_SC, hp_ssh_value(config, "macs") },
    };

    for (size_t i = 0; i < HP_COUNT(choices); i++)
        if (!prefer(session, choices[i].method, choices[i].names))
            return false;
    return true;
}

static bool host_key_is_good(LIBSSH2_SESSION *session, const struct hp_ssh_config *config,
                             const struct hp_strings *known)
{
    size_t length;
    const char *key = libssh2_session_hostkey(session, &length, NULL);

    return key && hp_key_is_among((const uint8_t *)key, length, known) &&
           hp_key_is_long_enough((const uint8_t *)key, length, config);
}

/* Copies what has come on one of the channel's streams. Returns false once the channel has failed. */
static bool copy_out(LIBSSH2_CHANNEL *channel, int stream, int fd)
{
    static char bytes[64 << 10];
    ssize_t got;

    while ((got = libssh2_channel_read_ex(channel, stream, bytes, sizeof bytes)) > 0)
        if (hp_write_all(fd, bytes, (size_t)got) < 0)
            _exit(0);
    return got == 0 || got == LIBSSH2_ERROR_EAGAIN;
}

static bool copy_in(LIBSSH2_CHANNEL *channel, struct hp_buffer *input)
{
    ssize_t sent = 0;

    while (input->length > 0 &&
           (sent = libssh2_channel_write(channel, (char *)input->bytes, input->length)) > 0)
        hp_buffer_drop(input, (size_t)sent);
    return sent >= 0 || sent == LIBSSH2_ERROR_EAGAIN;
}

/* The command's status follows the end of its output. */
static _Noreturn void end_as(LIBSSH2_SESSION *session, LIBSSH2_CHANNEL *channel)
{
    char *signal_name = NULL;

    shutdown(STDOUT_FILENO, SHUT_WR);
    libssh2_session_set_blocking(session, 1);
    libssh2_session_set_timeout(session, STATUS_COMES_WITHIN_MS);
    libssh2_channel_wait_closed(channel);
    libssh2_channel_get_exit_signal(channel, &signal_name, NULL, NULL, NULL, NULL, NULL);
    if (signal_name)
        hp_connector_fail(&(struct hp_error){ HP__CODE__LINK, "the session has ended" });
    _exit(libssh2_channel_get_exit_status(channel));
}

static _Noreturn void carry(LIBSSH2_SESSION *session, LIBSSH2_CHANNEL *channel)
{
    struct hp_buffer input = { 0 };
    enum { UNUSED, USED, ENDED } stdin_state = UNUSED;

    libssh2_session_set_blocking(session, 0);
    for (;;) {
        size_t before = bytes_received;
        if (!copy_in(channel, &input) || !copy_out(channel, 0, STDOUT_FILENO) ||
            !copy_out(channel, SSH_EXTENDED_DATA_STDERR, STDERR_FILENO))
            hp_connector_fail(&(struct hp_error){ HP__CODE__LINK, "the ssh connection was lost" });
        if (libssh2_channel_eof(channel))
            end_as(session, channel);
        /* One call may have read packets that are for another, so sleep only after a round that read none. */
        struct pollfd fds[] = { { .fd = sshd, .events = POLLIN },
                                { .fd = input.length ? -1 : STDIN_FILENO,
                                  .events = stdin_state == ENDED ? 0 : POLLIN } };
        poll(fds, HP_COUNT(fds), bytes_received == before ? -1 : 0);
        if (!fds[1].revents)
            continue;
        if (hp_read_some(STDIN_FILENO, &input, 64 << 10) > 0) {
            stdin_state = USED;
        } else if (stdin_state == UNUSED) { /* The agent wants to hear what the far end makes of that. */
            stdin_state = ENDED;
            libssh2_channel_send_eof(channel);
        } else {
            _exit(0);
        }
    }
}

static const char *log_in(LIBSSH2_SESSION *session, const struct hp_ssh_config *config,
                          const struct addrinfo *addresses, const struct hp_strings *known,
                          const char *command)
{
    struct hp_user_keys keys;

    if (!hp_user_keys_find(&keys, session, config))
        return "there is no key that the library can use";
    sshd = hp_ssh_connect(config, addresses);
    if (libssh2_session_handshake(session, sshd) != 0) {
        const char *banner = libssh2_session_banner_get(session);
        if (!banner || !hp_after(banner, "SSH-"))
            hp_connector_fail(
                &(struct hp_error){ HP__CODE__BUSY, "sshd closed the connection before the login" });
        return "the key exchange failed";
    }
    hp_detail(3, "%.60s agrees on %s, %s and %s", libssh2_session_banner_get(session),
              libssh2_session_methods(session, LIBSSH2_METHOD_KEX),
              libssh2_session_methods(session, LIBSSH2_METHOD_HOSTKEY),
              libssh2_session_methods(session, LIBSSH2_METHOD_CRYPT_CS));
    if (!host_key_is_good(session, config, known))
        return "the host key is too short, or not among the known ones";
    if (!hp_user_keys_try(&keys, session, hp_ssh_value(config, "user"))) {
        hp_connector_keys_refused();
        return "none of the keys that the library can use was accepted";
    }
    LIBSSH2_CHANNEL *channel = libssh2_channel_open_session(session);
    if (!channel)
        return "sshd opened no session";
    if (command_is_forced) /* sshd says so before it confirms the channel, and nothing has run yet. */
        hp_connector_fail(&hp_forced_by_key);
    int failure = libssh2_channel_exec(channel, command);
    if (failure == LIBSSH2_ERROR_CHANNEL_REQUEST_DENIED)
        return "sshd ran no command";
    if (failure != 0)
        hp_connector_fail(&(struct hp_error){ HP__CODE__LINK, "the ssh connection was lost" });
    hp_connector_session_opened("libssh2");
    if (chdir("/") < 0)
        _exit(255);
    carry(session, channel);
}

const char *hp_libssh2_login(const struct hp_ssh_config *config, const struct addrinfo *addresses,
                             const char *command)
{
    const char *reason = what_needs_ssh(config);

    if (reason)
        return reason;
    struct hp_strings known = hp_known_keys(config);
    LIBSSH2_SESSION *session = known.count > 0 && libssh2_init(0) == 0 ? libssh2_session_init() : NULL;
    if (!session)
        return "the host has no plain entry in known_hosts";
    if (!choose_algorithms(session, config, &known))
        return "the library lacks the configuration's algorithms";

#pragma GCC diagnostic ignored "-Wdeprecated-declarations" /* Its successor came only with 1.11.1. */
    libssh2_session_callback_set(session, LIBSSH2_CALLBACK_RECV, (void *)receive);
    libssh2_session_callback_set(session, LIBSSH2_CALLBACK_SEND, (void *)send_whole);
    libssh2_session_callback_set(session, LIBSSH2_CALLBACK_DEBUG, (void *)take_debug_message);
    signal(SIGPIPE, SIG_IGN);
    reason = log_in(session, config, addresses, &known, command);
    signal(SIGPIPE, SIG_DFL);
    hp_close(&sshd);
    return reason;
}
