/* TLS 1.3 with a ticket's secret as the pre-shared key, and a fresh key exchange. There are no certificates.
 */
#pragma once

#include <openssl/ssl.h>

#include "protocol/node.h"

struct hp_tls_key {
    uint64_t ticket;
    uint8_t secret[HP_SECRET_SIZE];
    uint64_t source; /* The client's own hp_socket_source, or 0. It travels with the ticket's id. */
};

/* The sealed bytes. The connection does the system calls, so that many records share one. */
struct hp_tls_wire {
    struct hp_reader in;
    struct hp_buffer out;
};

struct hp_tls_key hp_tls_key_of(const Hp__Contact *contact);

/* `key` must outlive the handshake. A server stores in it the ticket and the source that the client has
 * named. */
SSL *hp_tls_client(const struct hp_tls_key *key);
SSL *hp_tls_server(struct hp_tls_key *key);
void hp_tls_attach(SSL *tls, struct hp_tls_wire *wire);

void hp_tls_warm_up(void); /* OpenSSL takes milliseconds to load: do it while waiting for something else. */
