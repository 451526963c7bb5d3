#include "agent/persistent/card.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/bootstrap/greeting.h"
#include "system/os.h"

static char *path_of(const char *ip)
{
    const char *home = getenv("HOME");

    return hp_format("%s/.local/state/hproxy/persistent/%s", home ? home : "", ip);
}

static char *text_of(const char *address, const struct hp_tls_key *key)
{
    Hp__Contact contact = HP__CONTACT__INIT;
    Hp__Greeting card = HP__GREETING__INIT;

    contact.ticket = key->ticket;
    contact.secret = (ProtobufCBinaryData){ .data = (uint8_t *)key->secret, .len = sizeof key->secret };
    contact.addresses = (char **)&address;
    contact.n_addresses = 1;
    card.contact = &contact;
    return hp_greeting_line(&card);
}

int hp_card_write(const char *ip, const char *address, const struct hp_tls_key *key, struct hp_error *error)
{
    char *path = path_of(ip), *draft = hp_format("%s.XXXXXX", path), *text = text_of(address, key);

    hp_make_parents(path, 0700);
    int fd = mkostemp(draft, O_CLOEXEC);
    bool written =
        fd >= 0 && hp_write_all(fd, text, strlen(text)) == 0 && fsync(fd) == 0 && rename(draft, path) == 0;
    if (!written) {
        hp_fail(error, HP__CODE__LOCAL, "cannot write %s: %s", path, strerror(errno));
        unlink(draft);
    }
    hp_close(&fd);
    free(text);
    free(draft);
    free(path);
    return written ? 0 : -1;
}

/* Unlike stat, opening makes NFS ask its server. For the folder, that renews what is known of its names. */
static int open_fresh(const char *ip)
{
    char *path = path_of(ip);
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);

    free(path);
    return fd;
}

bool hp_cards_exist(void)
{
    int folder = open_fresh("");

    return folder >= 0 && close(folder) == 0;
}

bool hp_card_exists(const char *ip)
{
    char *path = path_of(ip);
    bool exists = access(path, F_OK) == 0;

    free(path);
    return exists;
}

Hp__Greeting *hp_card_read(const char *ip)
{
    struct hp_buffer text = { 0 };
    struct stat file;
    int fd = open_fresh(ip);

    if (fd >= 0 && fstat(fd, &file) == 0 && file.st_uid == geteuid() && (file.st_mode & 077) == 0)
        hp_read_all(fd, &text);
    hp_close(&fd);
    Hp__Greeting *card = hp_greeting_find(&text);
    hp_buffer_free(&text);
    if (card && card->contact && card->contact->n_addresses == 1)
        return card;
    hp_message_free(card);
    return NULL;
}

void hp_card_remove(const char *ip, const struct hp_tls_key *key)
{
    Hp__Greeting *card = hp_card_read(ip);
    char *path = path_of(ip);

    if (card && card->contact->ticket == key->ticket)
        unlink(path);
    hp_message_free(card);
    free(path);
}
