#include "agent/bootstrap/ssh_keys.h"

#include <netinet/in.h>
#include <openssl/bn.h>
#include <openssl/evp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "agent/bootstrap/connector.h"
#include "protocol/frame.h"
#include "system/os.h"

enum { RSA_SHA2_SINCE = 0x010b00, LEAST_RSA_BITS = 1024 };

bool hp_key_is_among(const uint8_t *key, size_t length, const struct hp_strings *written)
{
    char *base64 = hp_alloc(2 * length + 5);
    bool found = false;

    EVP_EncodeBlock((uint8_t *)base64, key, (int)length);
    for (size_t i = 0; i < written->count && !found; i++)
        found = strcmp(strchr(written->at[i], ' ') + 1, base64) == 0;
    free(base64);
    return found;
}

/* Moves `key` past its next field, which is a length and so many bytes. */
static struct hp_reader next_field(struct hp_reader *key)
{
    uint32_t length = 0;

    if (key->left < sizeof length)
        return (struct hp_reader){ 0 };
    memcpy(&length, key->at, sizeof length);
    struct hp_reader field = { .at = key->at + sizeof length,
                               .left = HP_MIN(ntohl(length), key->left - sizeof length) };
    key->at = field.at + field.left;
    key->left -= sizeof length + field.left;
    return field;
}

bool hp_key_is_long_enough(const uint8_t *key, size_t length, const struct hp_ssh_config *config)
{
    struct hp_reader fields = { .at = key, .left = length }, type = next_field(&fields);

    if (type.left != strlen("ssh-rsa") || memcmp(type.at, "ssh-rsa", type.left) != 0)
        return true;
    next_field(&fields); /* The exponent. */
    struct hp_reader modulus = next_field(&fields);
    BIGNUM *number = hp_allocated(BN_bin2bn(modulus.at, (int)modulus.left, NULL));
    long bits = BN_num_bits(number);
    BN_free(number);
    return bits >= LEAST_RSA_BITS && bits >= strtol(hp_ssh_value(config, "requiredrsasize"), NULL, 10);
}

static bool is_long_enough_as_written(const char *base64, const struct hp_ssh_config *config)
{
    uint8_t *key = hp_alloc(strlen(base64) + 1);
    int length = EVP_DecodeBlock(key, (const uint8_t *)base64, (int)strlen(base64));
    bool enough = length > 0 && hp_key_is_long_enough(key, (size_t)length, config);

    free(key);
    return enough;
}

static bool is_usable_type(const struct hp_ssh_config *config, const char *type)
{
    const char *accepted = hp_ssh_value(config, "pubkeyacceptedalgorithms");

    if (!*accepted)
        accepted = hp_ssh_value(config, "pubkeyacceptedkeytypes"); /* Its name before OpenSSH 8.5. */
    if (strcmp(type, "ssh-rsa") == 0)
        return libssh2_version(RSA_SHA2_SINCE) && hp_matches_any(accepted, "rsa-sha2-512");
    return hp_matches_any("ssh-ed25519,ecdsa-sha2-nistp???", type) && hp_matches_any(accepted, type);
}

/* Adds the identity's public key to `public_keys`, and its file to `keys` if that can be used. */
static void add_identity(struct hp_user_keys *keys, struct hp_strings *public_keys,
                         const struct hp_ssh_config *config, const char *identity)
{
    char *path = hp_ssh_path(identity);
    struct hp_buffer text = { 0 };
    struct hp_strings words = { 0 };
    struct stat file;

    hp_read_file(&text, "%s.pub", path);
    hp_strings_split(&words, hp_buffer_text(&text), " \t\r\n");
    if (words.count >= 2) {
        hp_strings_take(public_keys, hp_join(words.at, 2, " "));
        if (is_usable_type(config, words.at[0]) && is_long_enough_as_written(words.at[1], config) &&
            stat(path, &file) == 0 && (file.st_mode & 077) == 0)
            hp_strings_add(&keys->files, path);
    }
    hp_strings_free(&words);
    hp_buffer_free(&text);
    free(path);
}

static bool is_usable_in_agent(const struct libssh2_agent_publickey *key, const struct hp_ssh_config *config)
{
    const size_t type_at = 4; /* A key begins with its type, after a length that fits in one byte. */

    if (key->blob_len <= type_at || key->blob[type_at - 1] > key->blob_len - type_at)
        return false;
    char *type = hp_strndup((char *)key->blob + type_at, key->blob[type_at - 1]);
    bool usable = is_usable_type(config, type) && hp_key_is_long_enough(key->blob, key->blob_len, config);
    free(type);
    return usable;
}

static void add_agent_keys(struct hp_user_keys *keys, LIBSSH2_SESSION *session,
                           const struct hp_ssh_config *config, const struct hp_strings *configured)
{
    const char *socket = hp_ssh_value(config, "identityagent");

    keys->agent = strcmp(socket, "none") != 0 ? libssh2_agent_init(session) : NULL;
    if (keys->agent && *socket && strcmp(socket, "SSH_AUTH_SOCK") != 0)
        libssh2_agent_set_identity_path(keys->agent, hp_ssh_path(socket));
    if (!keys->agent || libssh2_agent_connect(keys->agent) != 0 ||
        libssh2_agent_list_identities(keys->agent) != 0)
        return;
    for (int listed = 1; listed >= hp_ssh_is_on(config, "identitiesonly"); listed--) {
        struct libssh2_agent_publickey *key = NULL;
        while (keys->agent_count < HP_MOST_AGENT_KEYS &&
               libssh2_agent_get_identity(keys->agent, &key, key) == 0)
            if (hp_key_is_among(key->blob, key->blob_len, configured) == listed &&
                is_usable_in_agent(key, config))
                keys->in_agent[keys->agent_count++] = key;
    }
}

bool hp_user_keys_find(struct hp_user_keys *keys, LIBSSH2_SESSION *session,
                       const struct hp_ssh_config *config)
{
    struct hp_strings identities = hp_ssh_values(config, "identityfile"), public_keys = { 0 };

    *keys = (struct hp_user_keys){ 0 };
    for (size_t i = 0; i < identities.count; i++)
        add_identity(keys, &public_keys, config, identities.at[i]);
    add_agent_keys(keys, session, config, &public_keys);
    hp_strings_free(&identities);
    hp_strings_free(&public_keys);
    return keys->agent_count + keys->files.count > 0;
}

bool hp_user_keys_try(const struct hp_user_keys *keys, LIBSSH2_SESSION *session, const char *user)
{
    bool accepted = false;

    for (size_t i = 0; i < keys->agent_count && !accepted; i++) {
        accepted = libssh2_agent_userauth(keys->agent, user, keys->in_agent[i]) == 0;
        hp_detail(2, "key %zu of ssh-agent was %s", i + 1, accepted ? "accepted" : "refused");
    }
    for (size_t i = 0; i < keys->files.count && !accepted; i++) {
        accepted = libssh2_userauth_publickey_fromfile(session, user, NULL, keys->files.at[i], "") == 0;
        hp_detail(2, "the key in %s was %s", keys->files.at[i], accepted ? "accepted" : "refused");
    }
    if (keys->agent)
        libssh2_agent_disconnect(keys->agent);
    return accepted;
}
