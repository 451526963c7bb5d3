/* The process that makes one login and holds its session. It is a process of its own because name lookups,
 * key files, ssh-agent and ssh's configuration can all block, and so that the agent holds no private key.
 *
 * Its stdin and stdout become the remote command's, its stderr gets the far end's and ssh's, and it reports
 * Progress on descriptor 3. It exits as ssh would. */
#pragma once

#include <stdbool.h>

#include "protocol/base/text.h"
#include "protocol/base/timer.h"
#include "protocol/error.h"

/* The life of a login for which the user has typed something. Nobody is there to renew it. */
#define HP_LIFETIME_AFTER_A_PROMPT (HP_SECOND * 12 * 3600)

_Noreturn void hp_connector_main(const Hp__Login *order, bool may_use_libssh2);
bool hp_login_is_to_own_host(const Hp__Login *order); /* Going by the name, without ssh's configuration. */

/* For the connector's parts: a phase begins; or something happens within it. */
HP_PRINTF(2) void hp_progress(Hp__Phase phase, const char *format, ...);
HP_PRINTF(2) void hp_detail(uint32_t level, const char *format, ...);
void hp_connector_keys_refused(void);
void hp_connector_user_took_part(void);
void hp_connector_session_opened(const char *by); /* From now on, something may have run there. */
_Noreturn void hp_connector_become(const struct hp_strings *argv);
_Noreturn void hp_connector_fail(const struct hp_error *error);
