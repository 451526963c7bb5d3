#include "agent/bootstrap/premises.h"

#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>
#include <sys/un.h>
#include <unistd.h>

#include "system/os.h"
#include "system/spawn.h"

enum {
    MOST_JUMPS = 8,
    SSH_AGENTC_REQUEST_IDENTITIES = 11,
    LONGEST_AGENT_REPLY = 256 << 10,
    AGENT_ANSWERS_WITHIN_SECONDS = 1
};

#define NETCATS "nc,nc.*,*/nc,ncat,*/ncat,netcat,*/netcat"

/* Whether the command only connects to the host and port that it is given. */
static bool only_connects(const char *command, const struct hp_strings *words)
{
    const char *program = basename(words->at[0]);

    if (strpbrk(command, "$`;|&<>(){}*?\\") || strcasestr(command, "exec:") || strcasestr(command, "system:"))
        return false;
    for (size_t i = 1; i < words->count && strcmp(program, "ssh") == 0; i++)
        if (hp_matches_any("-W*,-?W,-??W," NETCATS, words->at[i]))
            return true;
    return hp_matches_any(NETCATS ",socat,connect,connect-proxy,corkscrew," HP_SSSD_PROXY, program);
}

/* Returns false if a proxy may lead anywhere. Otherwise, where the proxy is an ssh, `question` gets the words
 * that print that one's configuration. */
static bool ask_about_proxy(const struct hp_ssh_config *config, const Hp__Login *order,
                            struct hp_strings *question)
{
    const char *jump = hp_ssh_value(config, "proxyjump"), *written = hp_ssh_value(config, "proxycommand");
    struct hp_strings words = { 0 };

    if (hp_ssh_is_on(config, "proxyjump")) { /* Later hops go by the first, and all get only -F. */
        hp_strings_add_all(question, (char *[]){ order->ssh_path, "-G" }, 2);
        for (size_t i = 0; i + 1 < order->n_ssh_options; i++)
            if (strcmp(order->ssh_options[i], "-F") == 0)
                hp_strings_add_all(question, order->ssh_options + i, 2);
        hp_strings_take(question, hp_format("%s%.*s", hp_after(jump, "ssh://") ? "" : "ssh://",
                                            (int)strcspn(jump, ","), jump));
        return true;
    }
    if (!hp_ssh_is_on(config, "proxycommand"))
        return true;
    char *command =
        hp_ssh_expand_path(config, hp_after(written, "exec ") ? written + strlen("exec ") : written);
    hp_strings_split(&words, command, " \t\"'");
    bool is_plain = words.count > 0 && !strchr(written, '$') && only_connects(command, &words);
    if (is_plain && strcmp(basename(words.at[0]), "ssh") == 0) {
        hp_strings_add_all(question, (char *[]){ words.at[0], "-G" }, 2);
        hp_strings_add_all(question, words.at + 1, words.count - 1);
    }
    hp_strings_free(&words);
    free(command);
    return is_plain;
}

/* A check asks ssh only about the host itself, so a jump host's configuration has to be fixed. */
static bool has_fixed_proxies(const struct hp_ssh_config *config, const Hp__Login *order, int depth)
{
    struct hp_strings question = { 0 };
    struct hp_ssh_config hop;

    if (!ask_about_proxy(config, order, &question))
        return false;
    if (question.count == 0)
        return true;
    hp_ssh_config_ask(&hop, question);
    return !order->config_runs_programs && depth < MOST_JUMPS && *hp_ssh_value(&hop, "hostname") &&
           has_fixed_proxies(&hop, order, depth + 1);
}

static Hp__Premises__Route route_of(const struct hp_ssh_config *config, const Hp__Login *order)
{
    if (!has_fixed_proxies(config, order, 0))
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

    hp_capture((char *[]){ "/bin/sh", "-c", "klist -s && LC_ALL=C TZ=UTC klist", NULL }, environment, fds,
               &listing);
    for (char *rest = hp_buffer_text(&listing), *line; (line = strsep(&rest, "\n"));)
        if (strstr(line, "rincipal:") || strstr(line, "krbtgt/"))
            stamp = hp_hash(stamp, line, strlen(line));
    hp_buffer_free(&listing);
    return stamp;
}

uint64_t hp_files_stamp(const Hp__Check *check)
{
    const Hp__Premises *premises = check->premises;
    uint64_t stamp = 0;

    for (size_t i = 0; i < premises->n_files; i++) {
        char *path =
            hp_format("%s/%s", *premises->files[i] == '/' ? "" : check->directory, premises->files[i]);
        stamp = hp_stamp_file(stamp, path);
        free(path);
    }
    return stamp;
}

uint64_t hp_keys_stamp(const Hp__Check *check)
{
    struct hp_strings environment = { 0 };
    uint64_t stamp = *check->premises->ssh_agent ? add_agents_keys(0, check->premises->ssh_agent) : 0;

    if (check->premises->kerberos) {
        hp_strings_add_all(&environment, check->environment, check->n_environment);
        stamp = add_tickets(stamp, environment.at);
        hp_strings_free(&environment);
    }
    return stamp;
}
