#include "protocol/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "protocol/base/text.h"

static const struct wording {
    const char *before_host, *after_host, *advice;
} wordings[] = {
    [HP__CODE__LOCAL] = { "cannot reach ", " from this host", "try again once that is mended" },
    [HP__CODE__RESOLVE] = { "cannot resolve ", "", "check the name, and ~/.ssh/config" },
    [HP__CODE__CONNECT] = { "cannot connect to ", "", "check that the host is up and runs sshd" },
    [HP__CODE__BUSY] = { "cannot log in to ", "",
                         "sshd is overloaded (MaxStartups) or shuts this host out (PerSourcePenalties)" },
    [HP__CODE__KEY_CHANGED] = { "cannot log in to ", "",
                                "if the host was reinstalled, remove the old key with ssh-keygen -R" },
    [HP__CODE__KEY_UNKNOWN] = { "cannot log in to ", "", "log in once with ssh to accept the key" },
    [HP__CODE__DENIED] = { "cannot log in to ", "", "check that ssh logs in there with no prompt" },
    [HP__CODE__SLOW] = { "cannot start an agent on ", "",
                         "look for a slow rc file or a hung home directory, or raise start-timeout" },
    [HP__CODE__SHELL] = { "cannot start an agent on ", "",
                          "look for a ForceCommand, or an rc file that starts another shell" },
    [HP__CODE__FORCED] = { "cannot start an agent on ", "",
                           "use the ssh form or hproxy run, which go by ssh there" },
    [HP__CODE__BOOTSTRAP] = { "cannot log in to ", "",
                              "check that bootstrap-command can run a command there" },
    [HP__CODE__NO_AGENT] = { "cannot start an agent on ", "",
                             "install this hproxy there, or set agent-path" },
    [HP__CODE__LINK] = { "cannot connect to ", "", "check the host and the network" },
    [HP__CODE__TRANSPORT] = { "cannot connect to ", "",
                              "mend that, or let the transport setting allow another" },
    [HP__CODE__SPAWN] = { "cannot start the command on ", "",
                          "check that host's limits, load and home directory" },
    [HP__CODE__DEAD] = { "agent on ", " lost", "look for a reboot, a kill or a lack of memory there" },
    [HP__CODE__LOST] = { "agent on ", " lost", "check the host and the network, or raise lost-after" },
    [HP__CODE__ORIGIN_LOST] = { "lost the call to ", "", "look for what killed or stopped that agent" },
    [HP__CODE__STOPPED] = { "command on ", " ended by hproxy", "run it again" },
    [HP__CODE__ABORTED] = { "cut short on ", "", "leave out --fail-fast to let every host finish" },
    [HP__CODE__PROGRAM] = { "cannot start the command on ", "",
                            "mend that there; hproxy doctor finds the hosts that need it" },
    [HP__CODE__TIMEOUT] = { "timed out on ", "", "raise timeout if it needs longer" },
    [HP__CODE__CANCELLED] = { "interrupted on ", "", "run it again" },
};

int hp_fail(struct hp_error *error, Hp__Code code, const char *format, ...)
{
    va_list arguments;

    if (error->code != HP__CODE__NONE)
        return -1;
    error->code = code;
    va_start(arguments, format);
    vsnprintf(error->why, sizeof error->why, format, arguments);
    va_end(arguments);
    return -1;
}

bool hp_error_leaves_ssh(const struct hp_error *error)
{
    return error->code == HP__CODE__NO_AGENT || error->code == HP__CODE__SHELL ||
           error->code == HP__CODE__FORCED;
}

Hp__Failure hp_error_pack(const struct hp_error *error)
{
    Hp__Failure failure = HP__FAILURE__INIT;

    failure.code = error->code;
    failure.why = (char *)error->why;
    return failure;
}

struct hp_error hp_error_unpack(const Hp__Failure *failure)
{
    struct hp_error error = { 0 };

    if (failure && failure->code != HP__CODE__NONE)
        hp_fail(&error, failure->code, "%s", failure->why);
    else
        hp_fail(&error, HP__CODE__LINK, "the connection closed");
    return error;
}

const char *hp_outcome_name(Hp__Outcome outcome)
{
    if (outcome == HP__OUTCOME__NOT_STARTED)
        return "not started";
    return outcome == HP__OUTCOME__STARTED ? "started" : "unknown";
}

static const struct wording *wording_of(const struct hp_error *error)
{
    size_t code = (size_t)error->code;

    return &wordings[code < HP_COUNT(wordings) && wordings[code].advice ? code : HP__CODE__LINK];
}

char *hp_error_summarize(const struct hp_error *error, const char *host)
{
    const struct wording *wording = wording_of(error);

    return hp_make_printable(
        hp_format("%s%s%s: %s", wording->before_host, host, wording->after_host, error->why));
}

const char *hp_error_advice(const struct hp_error *error)
{
    return wording_of(error)->advice;
}

char *hp_error_describe(const struct hp_error *error, const char *host, Hp__Outcome outcome)
{
    char *summary = hp_error_summarize(error, host);
    char *line = hp_format("%s [%s]; %s", summary, hp_outcome_name(outcome), hp_error_advice(error));

    free(summary);
    return line;
}
