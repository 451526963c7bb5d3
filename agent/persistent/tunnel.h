/* What is said to a persistent agent. It has no version, so any release can call any other's.
 *
 * After a TLS handshake with the card's secret, the caller sends a shell command and a NUL. From then on the
 * connection carries that command's stdin one way, and its stdout and stderr the other. */
#pragma once

#include <openssl/ssl.h>

/* Joins the connection and a plain socket, until either closes. */
void hp_tunnel_carry(SSL *tls, int plain);
