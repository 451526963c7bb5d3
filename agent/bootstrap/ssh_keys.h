/* The keys that both ssh's configuration and libssh2 allow, in ssh's order: ssh-agent's, then files. */
#pragma once

#include <libssh2.h>

#include "agent/bootstrap/ssh_config.h"

enum { HP_MOST_AGENT_KEYS = 6 }; /* sshd's usual MaxAuthTries. */

struct hp_user_keys {
    LIBSSH2_AGENT *agent;
    struct libssh2_agent_publickey *in_agent[HP_MOST_AGENT_KEYS];
    size_t agent_count;
    struct hp_strings files;
};

/* Returns whether there is any. Without one, a login would only count against the user in sshd's log. */
bool hp_user_keys_find(struct hp_user_keys *keys, LIBSSH2_SESSION *session,
                       const struct hp_ssh_config *config);
bool hp_user_keys_try(const struct hp_user_keys *keys, LIBSSH2_SESSION *session, const char *user);

/* Whether a key in SSH's wire format is one of these, each written "TYPE BASE64". */
bool hp_key_is_among(const uint8_t *key, size_t length, const struct hp_strings *written);

/* Whether ssh's RequiredRSASize allows this key, a host's or a user's. */
bool hp_key_is_long_enough(const uint8_t *key, size_t length, const struct hp_ssh_config *config);
