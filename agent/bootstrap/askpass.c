#include "agent/bootstrap/askpass.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "protocol/base/memory.h"
#include "protocol/base/text.h"
#include "system/prompt.h"

#define SOCKET_VARIABLE "HPROXY_ASKPASS_SOCKET"

void hp_askpass_offer(const char *socket)
{
    const char *display = getenv("DISPLAY");
    char agent[32];

    if (!display || !*display) /* Without one, ssh takes an empty answer and asks nobody. */
        setenv("DISPLAY", "none", 1);
    snprintf(agent, sizeof agent, "/proc/%d/exe", getpid());
    setenv("SSH_ASKPASS", agent, 1);
    setenv(SOCKET_VARIABLE, socket, 1);
    unsetenv("SSH_ASKPASS_REQUIRE");
}

bool hp_askpass_was_called(const char *program)
{
    const char *askpass = getenv("SSH_ASKPASS");

    return askpass && strcmp(askpass, program) == 0;
}

static enum hp_prompt_kind kind_of(const char *question)
{
    const char *hint = getenv("SSH_ASKPASS_PROMPT");

    if (hint && strcmp(hint, "none") == 0)
        return HP_PROMPT_NOTICE;
    return hint || strstr(question, "(yes/no") || hp_after(question, "Please type 'yes'") ? HP_PROMPT_CHOICE
                                                                                          : HP_PROMPT_SECRET;
}

void hp_askpass_main(const char *question)
{
    const char *socket = getenv(SOCKET_VARIABLE);
    enum hp_prompt_kind kind = kind_of(question);
    char *answer = socket && *socket ? hp_prompt_ask(socket, kind, question) : NULL;

    if (answer)
        _exit(dprintf(STDOUT_FILENO, "%s\n", answer) < 0);
    /* With no answer to the others, ssh tries its next key, turns the host down, or carries on. */
    if (kind == HP_PROMPT_SECRET && !hp_after(question, "Enter passphrase")) {
        fprintf(stderr, "Permission denied: nobody has answered \"%s\"\n",
                hp_make_printable(hp_strdup(question)));
        kill(getppid(), SIGTERM);
    }
    _exit(1);
}
