/* The process that makes one login and holds its session. It is a process of its own because name lookups,
 * key files, ssh-agent and ssh's configuration can all block, and so that the agent holds no private key.
 *
 * Its stdin and stdout become the remote command's, its stderr gets the far end's and ssh's, and it reports
 * Progress on descriptor 3. It exits as ssh would. */
#pragma once

#include <stdbool.h>

#include "protocol/error.h"

_Noreturn void hp_connector_main(const Hp__Login *order, bool may_use_libssh2);
bool hp_login_is_to_own_host(const Hp__Login *order); /* Going by the name, without ssh's configuration. */

/* For the connector's parts: a phase begins; or something happens within it. */
HP_PRINTF(2) void hp_progress(Hp__Phase phase, const char *format, ...);
HP_PRINTF(2) void hp_detail(uint32_t level, const char *format, ...);
void hp_connector_keys_refused(void);
_Noreturn void hp_connector_fail(const struct hp_error *error);
