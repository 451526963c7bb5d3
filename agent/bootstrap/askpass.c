#include "agent/bootstrap/askpass.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "protocol/base/memory.h"
#include "protocol/base/text.h"

void hp_askpass_offer(void)
{
    const char *display = getenv("DISPLAY");
    char agent[32];

    if (!display || !*display) /* Without one, ssh takes an empty answer and asks nobody. */
        setenv("DISPLAY", "none", 1);
    snprintf(agent, sizeof agent, "/proc/%d/exe", getppid());
    setenv("SSH_ASKPASS", agent, 1);
    unsetenv("SSH_ASKPASS_REQUIRE");
}

bool hp_askpass_was_called(const char *program)
{
    const char *askpass = getenv("SSH_ASKPASS");

    return askpass && strcmp(askpass, program) == 0;
}

void hp_askpass_main(const char *question)
{
    /* With no answer to these, ssh tries its next key, turns the host down, or carries on. */
    bool harmless =
        hp_after(question, "Enter passphrase") || strstr(question, "(yes/no") || getenv("SSH_ASKPASS_PROMPT");

    if (!harmless) {
        fprintf(stderr, "Permission denied: a jump host asks \"%s\"\n",
                hp_make_printable(hp_strdup(question)));
        kill(getppid(), SIGTERM);
    }
    _exit(1);
}
