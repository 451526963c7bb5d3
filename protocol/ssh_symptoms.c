#include "protocol/ssh_symptoms.h"

#include <stdlib.h>
#include <string.h>

#include "protocol/base/text.h"

enum { MOST_QUOTED = 400 };

void hp_ssh_add_question(struct hp_strings *argv, const char *ssh, char *const *options, size_t count,
                         const char *host)
{
    hp_strings_add_all(argv, (char *[]){ (char *)ssh, "-G" }, 2);
    hp_strings_add_all(argv, options, count);
    hp_strings_add_all(argv, (char *[]){ "--", (char *)host }, 2);
}

/* OpenSSH's words, the most telling first. */
static const struct {
    const char *words;
    Hp__Code code;
    const char *preface;
} symptoms[] = {
    { "is marked as revoked", HP__CODE__KEY_CHANGED, "" },
    { "was revoked and you have", HP__CODE__KEY_CHANGED, "" },
    { "revoked by file", HP__CODE__KEY_CHANGED, "" },
    { "Offending ", HP__CODE__KEY_CHANGED, "its host key has changed: " },
    { "Host key verification failed", HP__CODE__KEY_UNKNOWN, "its host key is not known: " },
    { "Permission denied", HP__CODE__DENIED, "" },
    { "Too many authentication failures", HP__CODE__DENIED, "" },
    { "Could not resolve hostname", HP__CODE__RESOLVE, "" },
    { "connect to host", HP__CODE__CONNECT, "" },
    { "open failed", HP__CODE__CONNECT, "from the jump host: " },
    { "Connection timed out", HP__CODE__CONNECT, "" },
    { " timed out\r", HP__CODE__CONNECT, "" }, /* ssh ends its own lines so, and a banner does not. */
    { "_exchange_identification: ", HP__CODE__BUSY, "" },
    { "Connection closed by remote host", HP__CODE__BUSY, "" },
    { "Connection reset", HP__CODE__BUSY, "" },
};

/* The line of `text` that holds `at`. The caller frees. */
static char *line_around(const char *text, const char *at)
{
    while (at > text && at[-1] != '\n')
        at--;
    return hp_strndup(at, strcspn(at, "\r\n"));
}

int hp_ssh_recognize(const char *said, struct hp_error *error)
{
    for (size_t i = 0; i < HP_COUNT(symptoms); i++) {
        const char *found = strstr(said, symptoms[i].words);
        if (!found)
            continue;
        /* PAM gives its reason in a banner, before ssh gives up. */
        char *line =
            symptoms[i].code == HP__CODE__DENIED ? hp_ssh_last_words(said) : line_around(said, found);
        hp_fail(error, symptoms[i].code, "%s%s", symptoms[i].preface, line);
        free(line);
        return -1;
    }
    return 0;
}

char *hp_ssh_last_words(const char *said)
{
    struct hp_strings words = { 0 };
    size_t length = 0;

    hp_strings_split(&words, said, " \t\r\n");
    size_t first = words.count;
    while (first > 0 && (length += strlen(words.at[first - 1]) + 1) <= MOST_QUOTED)
        first--;
    char *kept = first < words.count ? hp_join(words.at + first, words.count - first, " ") : hp_strdup("");
    char *line = hp_format("%s%s", first > 0 ? "... " : "", kept);
    free(kept);
    hp_strings_free(&words);
    return line;
}

int hp_ssh_blame(const char *said, struct hp_error *error)
{
    char *last_words = hp_ssh_last_words(said);

    hp_ssh_recognize(said, error);
    hp_fail(error, HP__CODE__DENIED, "%s", *last_words ? last_words : "the login ended without a word");
    free(last_words);
    return -1;
}
