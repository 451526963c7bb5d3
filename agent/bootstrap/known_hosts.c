#include "agent/bootstrap/known_hosts.h"

#include <errno.h>
#include <fnmatch.h>
#include <openssl/hmac.h>
#include <stdlib.h>
#include <string.h>

#include "system/os.h"

enum { SHA1_SIZE = 20, SHA1_IN_BASE64 = 28 };

/* SALT|HASH, both in base64. */
static bool matches_hash(const char *hashed, const char *name)
{
    uint8_t salt[SHA1_SIZE + 1], hash[SHA1_SIZE], written[SHA1_IN_BASE64 + 1];

    if (strcspn(hashed, "|") != SHA1_IN_BASE64 || !hashed[SHA1_IN_BASE64] ||
        EVP_DecodeBlock(salt, (const uint8_t *)hashed, SHA1_IN_BASE64) != sizeof salt ||
        !HMAC(EVP_sha1(), salt, SHA1_SIZE, (const uint8_t *)name, strlen(name), hash, NULL))
        return false;
    EVP_EncodeBlock(written, hash, sizeof hash);
    return strcmp(hashed + SHA1_IN_BASE64 + 1, (char *)written) == 0;
}

/* Only * and ? are special: the brackets of [HOST]:PORT are plain. */
static bool matches_pattern(const char *pattern, const char *name)
{
    struct hp_buffer escaped = { 0 };

    for (; *pattern; pattern++) {
        if (strchr("[\\", *pattern))
            hp_buffer_add_text(&escaped, "\\");
        hp_buffer_add(&escaped, pattern, 1);
    }
    bool matches = fnmatch(hp_buffer_text(&escaped), name, FNM_CASEFOLD) == 0;
    hp_buffer_free(&escaped);
    return matches;
}

bool hp_known_hosts_match(const char *field, const char *name)
{
    struct hp_strings patterns = { 0 };
    bool named = false, excluded = false;

    if (*field == '|')
        return hp_after(field, "|1|") && matches_hash(hp_after(field, "|1|"), name);
    hp_strings_split(&patterns, field, ",");
    for (size_t i = 0; i < patterns.count; i++) {
        bool negated = *patterns.at[i] == '!';
        *(negated ? &excluded : &named) |= matches_pattern(patterns.at[i] + negated, name);
    }
    hp_strings_free(&patterns);
    return named && !excluded;
}

/* Returns false if ssh must judge. */
static bool read_file(const char *path, const char *name, struct hp_strings *keys)
{
    struct hp_buffer text = { 0 };
    /* Older versions of ssh -G leave tokens unexpanded. */
    bool plain = !strpbrk(path, "%$") && (hp_read_file(&text, "%s", path) == 0 || errno == ENOENT) &&
                 strlen(hp_buffer_text(&text)) == text.length;

    for (char *rest = hp_buffer_text(&text), *line; plain && (line = strsep(&rest, "\n"));) {
        struct hp_strings words = { 0 };
        hp_strings_split(&words, line, " \t\r");
        bool marked = words.count >= 3 && *words.at[0] == '@';
        if (words.count >= 3 && *words.at[0] != '#' && hp_known_hosts_match(words.at[marked], name)) {
            plain = !marked;
            hp_strings_take(keys, hp_join(words.at + 1, 2, " "));
        }
        hp_strings_free(&words);
    }
    hp_buffer_free(&text);
    return plain;
}

struct hp_strings hp_known_keys(const struct hp_ssh_config *config)
{
    struct hp_strings files = { 0 }, keys = { 0 };
    const char *alias = hp_ssh_value(config, "hostkeyalias"), *host = hp_ssh_value(config, "hostname");
    char *name = *alias || hp_ssh_is(config, "port", "22")
                     ? hp_strdup(*alias ? alias : host)
                     : hp_format("[%s]:%s", host, hp_ssh_value(config, "port"));
    bool plain = true;

    hp_strings_split(&files, hp_ssh_value(config, "userknownhostsfile"), " ");
    hp_strings_split(&files, hp_ssh_value(config, "globalknownhostsfile"), " ");
    for (size_t i = 0; i < files.count && plain; i++) {
        char *path = hp_ssh_path(files.at[i]);
        /* ssh -G does not quote, so a relative path may be the tail of one with a space. */
        plain = strcmp(path, "none") == 0 || (*path == '/' && read_file(path, name, &keys));
        free(path);
    }
    if (!plain)
        hp_strings_free(&keys);
    hp_strings_free(&files);
    free(name);
    return keys;
}
