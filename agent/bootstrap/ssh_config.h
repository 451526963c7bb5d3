/* A host's ssh configuration, as ssh itself reads it. For the connector only: all
 * of this blocks, and nothing is freed. */
#pragma once

#include "protocol/base/text.h"
#include "protocol/error.h"

struct hp_ssh_config {
    struct hp_strings lines; /* "keyword value", from ssh -G. */
    bool shuns_library_path; /* ssh ran only without the caller's LD_LIBRARY_PATH. */
};

/* Takes LD_LIBRARY_PATH out of our environment if ssh cannot run with it. */
int hp_ssh_config_read(struct hp_ssh_config *config, const char *ssh, const Hp__Login *order,
                       struct hp_error *error);

void hp_ssh_config_ask(struct hp_ssh_config *config,
                       struct hp_strings question); /* Runs and frees those words. */

const char *hp_ssh_value(const struct hp_ssh_config *config, const char *keyword); /* "" if unset. */
struct hp_strings hp_ssh_values(const struct hp_ssh_config *config, const char *keyword);
bool hp_ssh_is(const struct hp_ssh_config *config, const char *keyword, const char *value);
bool hp_ssh_is_on(const struct hp_ssh_config *config, const char *keyword); /* Set, and not to no or none. */
bool hp_ssh_has_master(const struct hp_ssh_config *config); /* A shared connection that is open. */
bool hp_ssh_uses_proxy(const struct hp_ssh_config *config);
Hp__Profile hp_ssh_profile(const struct hp_ssh_config *config);

char *hp_ssh_path(const char *path); /* With ~/ expanded. */
/* The same, and with the usual % tokens and ${VARIABLE} replaced. The caller frees. */
char *hp_ssh_expand_path(const struct hp_ssh_config *config, const char *written);
char *hp_ssh_agent_path(const struct hp_ssh_config *config); /* Empty if there is none. The caller frees. */

/* FreeIPA's, which only fetches host keys, and then connects as ssh itself would. */
#define HP_SSSD_PROXY "sss_ssh_knownhostsproxy"
bool hp_ssh_proxy_is_sssds(const struct hp_ssh_config *config);

/* For the checker: as that caller's ssh would have it now. A failure leaves ssh's complaint in its place. */
void hp_ssh_config_read_for(struct hp_ssh_config *config, const Hp__Check *check);
