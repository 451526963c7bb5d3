/* Carries a link over a conduit, plain or under TLS. */
#pragma once

#include <openssl/ssl.h>

#include "agent/link/conduit.h"
#include "protocol/link.h"
#include "system/talk.h"

struct hp_connection;

struct hp_connection *hp_connection_over(struct hp_conduit *conduit); /* Takes it. */
struct hp_connection *hp_connection_new(int fd);                      /* Over a socket, which it takes. */
/* Only for one that carries no link; otherwise free the link. Accepts NULL. */
void hp_connection_free(struct hp_connection *connection);

/* Takes `tls`, and shakes hands. `done` gets a NULL error on success, and must then give the connection a
 * link; after a failure it must free the connection. */
typedef void hp_handshake_done(void *item, struct hp_connection *connection, const struct hp_error *error);
void hp_connection_secure(struct hp_connection *connection, SSL *tls, hp_handshake_done *done, void *item);

/* Calls back with the handshake's item when the connection ends, however that comes about. */
void hp_connection_on_free(struct hp_connection *connection, void (*callback)(void *item));

void hp_connection_carry(struct hp_connection *connection, struct hp_link *link);
bool hp_connection_kernel_answers(void *item);

/* Output is held until the loop's turn ends, so that frames merge and leave in one write. */
void hp_connections_flush(void);
void hp_connection_flush(struct hp_connection *connection);

/* ---- Only over a socket */

void hp_connection_read(struct hp_connection *connection); /* Now, ahead of the loop. */
/* Takes the descriptors, and sends them with the next bytes. */
void hp_connection_pass(struct hp_connection *connection, struct hp_fds fds);
/* For an SSH channel: its peer's kernel is the one across this SSH_CONNECTION, whose client we may be. */
void hp_connection_rides_on(struct hp_connection *connection, const char *ssh_connection, bool as_client);
