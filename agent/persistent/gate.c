#include "agent/persistent/gate.h"

#include <errno.h>
#include <netdb.h>
#include <openssl/err.h>
#include <stdlib.h>
#include <string.h>

#include "agent/agent.h"
#include "agent/link/interfaces.h"
#include "agent/link/kernel.h"
#include "agent/link/lobby.h"
#include "agent/persistent/card.h"
#include "agent/persistent/host.h"
#include "protocol/base/list.h"
#include "system/os.h"

struct gate {
    struct hp_entry entry;
    char *ip, *address;
    struct event *accepting;
    bool has_card;
};

struct stranger {
    struct hp_lobby_place place;
    SSL *tls;
    struct event *readable;
};

static bool has_named_key(const void *stranger)
{
    return SSL_session_reused(((const struct stranger *)stranger)->tls);
}

static void stranger_free(void *item)
{
    struct stranger *stranger = item;

    hp_lobby_leave(&stranger->place);
    SSL_free(stranger->tls);
    hp_event_close(&stranger->readable);
    free(stranger);
}

static struct hp_lobby lobby = { .has_named_key = has_named_key, .turn_away = stranger_free };

static struct {
    const struct hp_settings *settings;
    const char *programs;
    struct hp_tls_key key;
    struct hp_list gates;
} self;

/* Our part of a handshake fits any socket's buffer, so there is never a wait to write. */
static void on_stranger(int fd, short what, void *item)
{
    struct stranger *stranger = item;

    (void)fd;
    (void)what;
    ERR_clear_error();
    int result = SSL_do_handshake(stranger->tls);
    if (SSL_get_error(stranger->tls, result) == SSL_ERROR_WANT_READ)
        return;
    if (result == 1 && SSL_session_reused(stranger->tls))
        hp_persistent_host(stranger->tls, self.programs);
    stranger_free(stranger);
}

static unsigned find_key(SSL *tls, const char *identity, unsigned char *secret, unsigned secret_size)
{
    (void)tls;
    if (!identity || strtoull(identity, NULL, 16) != self.key.ticket || secret_size < sizeof self.key.secret)
        return 0;
    memcpy(secret, self.key.secret, sizeof self.key.secret);
    return sizeof self.key.secret;
}

static void on_connection(int listener, short what, void *item)
{
    int fd = hp_accept(listener, NULL);

    (void)what;
    (void)item;
    if (fd < 0)
        return;
    hp_tune_socket(fd);
    struct stranger *stranger = hp_alloc(sizeof *stranger);
    hp_lobby_enter(&lobby, &stranger->place, stranger, HP_MOST_STRANGERS);
    stranger->tls = hp_tls_server(NULL);
    SSL_set_psk_server_callback(stranger->tls, find_key);
    SSL_set_fd(stranger->tls, fd);
    stranger->readable = hp_event_new(fd, EV_READ, on_stranger, stranger);
    event_add(stranger->readable, NULL);
}

static void gate_free(struct gate *gate)
{
    hp_card_remove(gate->ip, &self.key);
    hp_list_remove(&gate->entry);
    hp_event_close(&gate->accepting);
    free(gate->ip);
    free(gate->address);
    free(gate);
}

static struct gate *gate_new(const struct hp_interface *interface, struct hp_error *error)
{
    uint16_t port;
    int fd = hp_interface_listen(interface, self.settings->port_range, &port);

    if (fd < 0) {
        hp_fail(error, HP__CODE__LOCAL, "cannot listen on %s: %s", interface->ip, strerror(errno));
        return NULL;
    }
    struct gate *gate = hp_alloc(sizeof *gate);
    gate->ip = hp_strdup(interface->ip);
    gate->address = hp_address_format(interface->ip, port);
    gate->accepting = hp_event_new(fd, EV_READ, on_connection, NULL);
    event_add(gate->accepting, NULL);
    return gate;
}

static struct gate *find_gate(const char *ip)
{
    HP_EACH (struct gate, gate, &self.gates, entry)
        if (strcmp(gate->ip, ip) == 0)
            return gate;
    return NULL;
}

int hp_gates_refresh(struct hp_error *error)
{
    struct hp_interfaces interfaces = hp_interfaces_read();
    struct hp_list current = { 0 };
    size_t reachable = 0;

    for (const struct hp_interface *at = interfaces.at; at < interfaces.at + interfaces.count; at++) {
        if (!hp_interface_is_wanted(at, self.settings))
            continue;
        struct gate *gate = find_gate(at->ip);
        if (!gate && !(gate = gate_new(at, error)))
            continue;
        if (!gate->has_card || !hp_card_exists(gate->ip))
            gate->has_card = hp_card_write(gate->ip, gate->address, &self.key, error) == 0;
        reachable += gate->has_card;
        hp_list_append(&current, &gate->entry, gate);
    }
    free(interfaces.at);
    HP_EACH (struct gate, gate, &self.gates, entry)
        gate_free(gate);
    HP_EACH (struct gate, gate, &current, entry)
        hp_list_append(&self.gates, &gate->entry, gate);
    if (reachable > 0)
        return 0;
    return hp_fail(error, HP__CODE__LOCAL, "no interface%s%s has an address that other hosts could use",
                   *self.settings->interface ? " named " : "", self.settings->interface);
}

void hp_gates_open(const struct hp_settings *settings)
{
    self.settings = settings;
    self.programs = hp_program_folder();
    hp_random_bytes(&self.key, sizeof self.key);
    hp_tls_warm_up();
}

void hp_gates_close(void)
{
    HP_EACH (struct stranger, stranger, &lobby.strangers, place.entry)
        stranger_free(stranger);
    HP_EACH (struct gate, gate, &self.gates, entry)
        gate_free(gate);
}
