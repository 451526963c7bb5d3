/* Reads known_hosts, whose format sshd(8) describes. libssh2's reader misses wildcards and revocations, and
 * running ssh-keygen would cost more than the login's own cryptography. */
#pragma once

#include "agent/bootstrap/ssh_config.h"

/* The host's keys, each as "TYPE BASE64". Empty if ssh must judge: if any of the host's lines is a revocation
 * or an authority, or a file cannot be read. */
struct hp_strings hp_known_keys(const struct hp_ssh_config *config);

/* Whether a line's first field, a list of patterns or one hashed name, covers this lower-case name. */
bool hp_known_hosts_match(const char *field, const char *name);
