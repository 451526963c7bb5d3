#include "agent/bootstrap/premises.h"

#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>
#include <sys/un.h>
#include <unistd.h>

#include "system/os.h"
#include "system/spawn.h"

enum {
    SSH_AGENTC_REQUEST_IDENTITIES = 11,
    LONGEST_AGENT_REPLY = 256 << 10,
    AGENT_ANSWERS_WITHIN_SECONDS = 1
};

/* These take a connection to the host and port that they are given, and to nothing else. */
static bool is_plain_proxy(const char *command)
{
    struct hp_strings words = { 0 };

    hp_strings_split(&words, command, " \t");
    size_t first = words.count > 1 && strcmp(words.at[0], "exec") == 0;
    bool is_plain =
        words.count > 0 && !strpbrk(command, "$`;|&<>(){}*?\\") &&
        hp_matches_any("ssh,nc,nc.*,ncat,netcat,socat,connect,connect-proxy,corkscrew," HP_SSSD_PROXY,
                       basename(words.at[first]));
    hp_strings_free(&words);
    return is_plain;
}

static Hp__Premises__Route route_of(const struct hp_ssh_config *config, const Hp__Login *order)
{
    if (hp_ssh_is_on(config, "proxycommand") && !is_plain_proxy(hp_ssh_value(config, "proxycommand")))
        return HP__PREMISES__ROUTE__UNKNOWN;
    if (order->config_runs_programs || hp_ssh_is_on(config, "canonicalizehostname"))
        return HP__PREMISES__ROUTE__COMPUTED;
    return HP__PREMISES__ROUTE__FIXED;
}

/* ssh -G leaves the tokens in some of these unexpanded, and does not quote. */
static void add_file(struct hp_strings *files, const struct hp_ssh_config *config, const char *written,
                     const char *suffix)
{
    char *path = hp_ssh_expand_path(config, written);

    if (*path && strcmp(path, "none") != 0)
        hp_strings_take(files, hp_format("%s%s", path, suffix));
    free(path);
}

static struct hp_strings list_files(const struct hp_ssh_config *config)
{
    struct hp_strings files = { 0 }, keys = hp_ssh_values(config, "identityfile");
    struct hp_strings others = hp_ssh_values(config, "certificatefile");

    for (size_t i = 0; i < keys.count; i++) {
        add_file(&files, config, keys.at[i], "");
        add_file(&files, config, keys.at[i], "-cert.pub");
    }
    hp_strings_split(&others, hp_ssh_value(config, "userknownhostsfile"), " ");
    hp_strings_split(&others, hp_ssh_value(config, "globalknownhostsfile"), " ");
    hp_strings_add(&others, hp_ssh_value(config, "revokedhostkeys"));
    hp_strings_add(&others, hp_ssh_value(config, "controlpath"));
    if (hp_ssh_uses_proxy(config)) /* The names that are resolved on the way are beyond us, but for this. */
        hp_strings_add(&others, "/etc/hosts");
    for (size_t i = 0; i < others.count; i++)
        if (strcmp(others.at[i], "/dev/null") != 0)
            add_file(&files, config, others.at[i], "");
    hp_strings_free(&keys);
    hp_strings_free(&others);
    return files;
}

Hp__Premises hp_premises_of(const struct hp_ssh_config *config, const Hp__Login *order)
{
    struct hp_strings files = list_files(config);
    Hp__Premises premises = HP__PREMISES__INIT;

    premises.route = route_of(config, order);
    if ((!hp_ssh_uses_proxy(config) || hp_ssh_proxy_is_sssds(config)) && !hp_ssh_has_master(config))
        premises.host = (char *)hp_ssh_value(config, "hostname");
    if (!hp_ssh_is(config, "addressfamily", "any"))
        premises.family = hp_ssh_is(config, "addressfamily", "inet6") ? AF_INET6 : AF_INET;
    premises.files = files.at;
    premises.n_files = files.count;
    premises.ssh_agent = hp_ssh_agent_path(config);
    return premises;
}

void hp_premises_add_kerberos(Hp__Premises *premises, const struct hp_ssh_config *config)
{
    premises->kerberos =
        hp_ssh_is_on(config, "gssapiauthentication") || hp_ssh_is_on(config, "gssapikeyexchange");
}

int hp_premises_resolve(const Hp__Premises *premises, const char *port, struct addrinfo **addresses)
{
    struct addrinfo hints = { .ai_family = premises->family, .ai_socktype = SOCK_STREAM };
    int failure = *premises->host ? getaddrinfo(premises->host, port, &hints, addresses) : EAI_NONAME;

    if (failure != 0)
        *addresses = NULL;
    return failure;
}

uint64_t hp_route_stamp(const Hp__Premises *premises, const struct addrinfo *addresses,
                        const struct hp_ssh_config *config)
{
    uint64_t stamp = 0;

    for (const struct addrinfo *at = addresses; at;
         at = at->ai_next) { /* A sum, since their order may rotate. */
        char ip[NI_MAXHOST] = "";
        getnameinfo(at->ai_addr, at->ai_addrlen, ip, sizeof ip, NULL, 0, NI_NUMERICHOST);
        stamp += hp_hash(0, ip, strlen(ip));
    }
    for (size_t i = 0; premises->route == HP__PREMISES__ROUTE__COMPUTED && i < config->lines.count; i++)
        stamp = hp_hash(stamp, config->lines.at[i], strlen(config->lines.at[i]) + 1);
    return stamp | 1;
}

/* Its answer is a length and then the keys. One that hangs up or is slow has none, as for ssh. */
static uint64_t add_agents_keys(uint64_t stamp, const char *path)
{
    static const uint8_t request[] = { 0, 0, 0, 1, SSH_AGENTC_REQUEST_IDENTITIES };
    struct sockaddr_un address = { .sun_family = AF_UNIX };
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    uint32_t length;

    strncpy(address.sun_path, path, sizeof address.sun_path - 1);
    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){ .tv_sec = AGENT_ANSWERS_WITHIN_SECONDS },
               sizeof(struct timeval));
    if (connect(fd, (struct sockaddr *)&address, sizeof address) == 0 &&
        send(fd, request, sizeof request, MSG_NOSIGNAL) == sizeof request &&
        recv(fd, &length, sizeof length, MSG_WAITALL) == sizeof length) {
        size_t size = HP_MIN(ntohl(length), LONGEST_AGENT_REPLY);
        uint8_t *keys = hp_alloc(size);
        ssize_t got = recv(fd, keys, size, MSG_WAITALL);
        stamp = hp_hash(stamp, keys, (size_t)HP_MAX(got, 0));
        free(keys);
    }
    hp_close(&fd);
    return stamp;
}

/* Only klist can read every kind of cache. A service ticket that a login has added changes nothing. */
static uint64_t add_tickets(uint64_t stamp, char *const *environment)
{
    static const int fds[] = { HP_FD_NULL, HP_FD_CAPTURED, HP_FD_NULL, HP_FD_NULL };
    struct hp_buffer listing = { 0 };

    hp_capture((char *[]){ "env", "LC_ALL=C", "TZ=UTC", "klist", NULL }, environment, fds, &listing);
    for (char *rest = hp_buffer_text(&listing), *line; (line = strsep(&rest, "\n"));)
        if (strstr(line, "rincipal:") || strstr(line, "krbtgt/"))
            stamp = hp_hash(stamp, line, strlen(line));
    hp_buffer_free(&listing);
    return stamp;
}

uint64_t hp_credentials_stamp(const Hp__Check *check)
{
    const Hp__Premises *premises = check->premises;
    struct hp_strings environment = { 0 };
    uint64_t stamp = 0;

    for (size_t i = 0; i < premises->n_files; i++) {
        char *path =
            hp_format("%s/%s", *premises->files[i] == '/' ? "" : check->directory, premises->files[i]);
        stamp = hp_stamp_file(stamp, path);
        free(path);
    }
    if (*premises->ssh_agent)
        stamp = add_agents_keys(stamp, premises->ssh_agent);
    if (premises->kerberos) {
        hp_strings_add_all(&environment, check->environment, check->n_environment);
        stamp = add_tickets(stamp, environment.at);
        hp_strings_free(&environment);
    }
    return stamp | 1;
}
