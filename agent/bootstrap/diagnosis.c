#include "agent/bootstrap/diagnosis.h"

#include <string.h>
#include <sys/wait.h>

#include "agent/bootstrap/greeting.h"
#include "protocol/base/text.h"

enum { SSH_FAILED = 255 };

/* OpenSSH's words, the most telling first. */
static const struct {
    const char *words;
    Hp__Code code;
    const char *preface;
} symptoms[] = {
    { "revoked", HP__CODE__KEY_CHANGED, "" },
    { "Offending ", HP__CODE__KEY_CHANGED, "its host key has changed: " },
    { "Host key verification failed", HP__CODE__KEY_UNKNOWN, "its host key is not known: " },
    { "Permission denied", HP__CODE__DENIED, "" },
    { "Too many authentication failures", HP__CODE__DENIED, "" },
    { "Could not resolve hostname", HP__CODE__RESOLVE, "" },
    { "connect to host", HP__CODE__CONNECT, "" },
    { "open failed", HP__CODE__CONNECT, "from the jump host: " },
    { "timed out", HP__CODE__CONNECT, "" },
    { "_exchange_identification: ", HP__CODE__BUSY, "" },
    { "Connection closed by remote host", HP__CODE__BUSY, "" },
    { "Connection reset", HP__CODE__BUSY, "" },
};

/* Cuts the line that holds `at` out of `text`. */
static char *line_around(const char *text, char *at)
{
    while (at > text && at[-1] != '\n')
        at--;
    at[strcspn(at, "\r\n")] = '\0';
    return at;
}

static char *trimmed(struct hp_buffer *buffer)
{
    char *text = hp_buffer_text(buffer), *end = strchr(text, '\0');

    while (end > text && strchr(" \r\n", end[-1]))
        *--end = '\0';
    return text;
}

void hp_diagnose_login(int wait_status, struct hp_buffer *output, struct hp_buffer *errors,
                       struct hp_error *error)
{
    char *printed = trimmed(output), *said = trimmed(errors);
    char *reply = memmem(printed, output->length, HP_SHELL_PROBE_REPLY, strlen(HP_SHELL_PROBE_REPLY));
    bool ssh_failed = WIFEXITED(wait_status) && WEXITSTATUS(wait_status) == SSH_FAILED;

    for (size_t i = 0; ssh_failed && i < HP_COUNT(symptoms); i++) {
        char *found = strstr(said, symptoms[i].words);
        if (found)
            hp_fail(error, symptoms[i].code, "%s%s", symptoms[i].preface, line_around(said, found));
    }
    const char *last_line = line_around(said, strchr(said, '\0'));
    if (hp_after(last_line, "debug1: ")) /* From LogVerbose. */
        last_line = "";
    if (reply)
        hp_fail(error, HP__CODE__SHELL, "an rc file started another shell; received \"%.200s\"%s%.200s",
                printed, *last_line ? " and " : "", last_line);
    else if (WIFSIGNALED(wait_status))
        hp_fail(error, HP__CODE__LINK, "the login was ended by signal %d", WTERMSIG(wait_status));
    else if (ssh_failed)
        hp_fail(error, HP__CODE__DENIED, "%s", *last_line ? last_line : "the login ended without a word");
    else
        hp_fail(error, HP__CODE__NO_AGENT, "no agent of version %s answered: %.300s", HP_VERSION,
                *last_line ? last_line
                : *printed ? printed
                           : "the login shell just ended");
}
