/* The far end of a login to a persistent agent: a process that does for one connection what sshd would. */
#pragma once

#include <openssl/ssl.h>

/* Forks that process, for a connection that has proved the secret. `programs` is the folder in which to look
 * for hproxy-agent last. The caller still closes its own side. */
void hp_persistent_host(SSL *tls, const char *programs);
