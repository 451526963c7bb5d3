#include "agent/bootstrap/home.h"

#include <fcntl.h>
#include <openssl/crypto.h>
#include <openssl/hmac.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/agent.h"
#include "system/os.h"

/* Linking makes it appear whole, and keeps the first of several that are made at once. */
static bool create_token(const char *path)
{
    struct hp_token token;
    char *draft = hp_format("%s.XXXXXX", path);
    int fd = mkostemp(draft, O_CLOEXEC);
    bool made = false;

    hp_random_bytes(token.bytes, sizeof token.bytes);
    if (fd >= 0) {
        bool written = hp_write_all(fd, token.bytes, sizeof token.bytes) == 0;
        made = close(fd) == 0 && written && link(draft, path) == 0;
        unlink(draft);
    }
    free(draft);
    return made;
}

bool hp_token_read(struct hp_token *token, bool create)
{
    const char *home = getenv("HOME");
    struct stat file;

    if (!home || *home != '/')
        return false;
    char *path = hp_format("%s/.local/state/hproxy/token", home);
    if (create && access(path, F_OK) < 0 && access(home, F_OK) == 0) {
        hp_make_parents(path, 0700);
        create_token(path);
    }
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    /* One that others can read proves nothing. */
    bool good = fd >= 0 && fstat(fd, &file) == 0 && (file.st_mode & 077) == 0 &&
                read(fd, token->bytes, sizeof token->bytes) == sizeof token->bytes;
    hp_close(&fd);
    free(path);
    return good;
}

struct hp_token hp_token_prove(const struct hp_token *token, ProtobufCBinaryData secret)
{
    struct hp_token proof;

    hp_allocated(
        HMAC(EVP_sha256(), token->bytes, sizeof token->bytes, secret.data, secret.len, proof.bytes, NULL));
    return proof;
}

bool hp_token_verify(const struct hp_token *token, ProtobufCBinaryData secret, ProtobufCBinaryData proof)
{
    struct hp_token expected = hp_token_prove(token, secret);

    return proof.len == sizeof expected.bytes && CRYPTO_memcmp(expected.bytes, proof.data, proof.len) == 0;
}
