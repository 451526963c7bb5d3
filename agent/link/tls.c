#include "agent/link/tls.h"

#include <inttypes.h>
#include <openssl/err.h>
#include <stdlib.h>
#include <string.h>

#include "agent/agent.h"

static SSL_CTX *context;
static BIO_METHOD *wire_method;

static int read_wire(BIO *bio, char *bytes, int most)
{
    struct hp_reader *in = &((struct hp_tls_wire *)BIO_get_data(bio))->in;
    size_t length = HP_MIN((size_t)most, in->left);

    BIO_clear_retry_flags(bio);
    if (length == 0) {
        BIO_set_retry_read(bio);
        return -1;
    }
    memcpy(bytes, in->at, length);
    in->at += length;
    in->left -= length;
    return (int)length;
}

static int write_wire(BIO *bio, const char *bytes, int length)
{
    hp_buffer_add(&((struct hp_tls_wire *)BIO_get_data(bio))->out, bytes, (size_t)length);
    return length;
}

static long control_wire(BIO *bio, int command, long number, void *pointer)
{
    (void)bio;
    (void)number;
    (void)pointer;
    return command == BIO_CTRL_FLUSH;
}

static unsigned offer_key(SSL *tls, const char *hint, char *identity, unsigned identity_size,
                          unsigned char *secret, unsigned secret_size)
{
    const struct hp_tls_key *key = SSL_get_app_data(tls);

    (void)hint;
    if (secret_size < sizeof key->secret)
        return 0;
    snprintf(identity, identity_size, "%016" PRIx64 " %016" PRIx64, key->ticket, key->source);
    memcpy(secret, key->secret, sizeof key->secret);
    return sizeof key->secret;
}

static unsigned find_key(SSL *tls, const char *identity, unsigned char *secret, unsigned secret_size)
{
    struct hp_tls_key *key = SSL_get_app_data(tls);
    char *rest;
    Hp__Contact contact = hp_ticket_contact(hp_agent.node);

    if (!identity || contact.ticket == 0 || strtoull(identity, &rest, 16) != contact.ticket ||
        secret_size < HP_SECRET_SIZE)
        return 0;
    key->ticket = contact.ticket;
    key->source = strtoull(rest, NULL, 16);
    memcpy(secret, contact.secret.data, HP_SECRET_SIZE);
    return HP_SECRET_SIZE;
}

void hp_tls_warm_up(void)
{
    if (context)
        return;
    context = hp_allocated(SSL_CTX_new(TLS_method()));
    SSL_CTX_set_min_proto_version(context, TLS1_3_VERSION);
    /* A system's configuration may shun 1.3 for the sake of old servers. Our peers speak nothing else. */
    SSL_CTX_set_max_proto_version(context, TLS1_3_VERSION);
    SSL_CTX_clear_options(context, SSL_OP_NO_TLSv1_3);
    SSL_CTX_set_ciphersuites(context, "TLS_AES_128_GCM_SHA256");
    /* A system's own first choice can be ten times slower. Where policy lacks these, its choice stays. */
    SSL_CTX_set1_groups_list(context, "X25519:P-256");
    /* From OpenSSL 3.5, recorded traffic is safe from quantum computers, as under ssh. */
    SSL_CTX_set1_groups_list(context, "*X25519MLKEM768:*X25519:P-256");
    ERR_clear_error();
    SSL_CTX_set_num_tickets(context, 0);
    SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
    SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS);
    SSL_CTX_clear_options(context, SSL_OP_ENABLE_MIDDLEBOX_COMPAT | SSL_OP_ALLOW_NO_DHE_KEX);

    wire_method = hp_allocated(BIO_meth_new(BIO_get_new_index() | BIO_TYPE_SOURCE_SINK, "wire"));
    BIO_meth_set_read(wire_method, read_wire);
    BIO_meth_set_write(wire_method, write_wire);
    BIO_meth_set_ctrl(wire_method, control_wire);
}

struct hp_tls_key hp_tls_key_of(const Hp__Contact *contact)
{
    struct hp_tls_key key = { .ticket = contact->ticket };

    if (contact->secret.len == sizeof key.secret)
        memcpy(key.secret, contact->secret.data, sizeof key.secret);
    else
        hp_random_bytes(key.secret, sizeof key.secret); /* Opens nothing. */
    return key;
}

static SSL *tls_new(const struct hp_tls_key *key)
{
    hp_tls_warm_up();
    SSL *tls = hp_allocated(SSL_new(context));
    SSL_set_app_data(tls, key);
    return tls;
}

SSL *hp_tls_client(const struct hp_tls_key *key)
{
    SSL *tls = tls_new(key);

    SSL_set_psk_client_callback(tls, offer_key);
    /* We trust no certificate, so this turns down a server that offers one in place of the secret. */
    SSL_set_verify(tls, SSL_VERIFY_PEER, NULL);
    SSL_set_connect_state(tls);
    return tls;
}

SSL *hp_tls_server(struct hp_tls_key *key)
{
    SSL *tls = tls_new(key);

    SSL_set_psk_server_callback(tls, find_key);
    SSL_set_accept_state(tls);
    return tls;
}

void hp_tls_attach(SSL *tls, struct hp_tls_wire *wire)
{
    BIO *bio = hp_allocated(BIO_new(wire_method));

    BIO_set_data(bio, wire);
    BIO_set_init(bio, 1);
    SSL_set_bio(tls, bio, bio);
}
