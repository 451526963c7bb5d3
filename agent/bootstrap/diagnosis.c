#include "agent/bootstrap/diagnosis.h"

#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#include "agent/bootstrap/greeting.h"
#include "protocol/ssh_symptoms.h"

static char *quotable(struct hp_buffer *buffer)
{
    hp_greeting_blank(buffer);
    char *text = hp_buffer_text(buffer), *end = strchr(text, '\0');

    while (end > text && strchr(" \r\n", end[-1]))
        *--end = '\0';
    return text;
}

void hp_diagnose_login(int wait_status, struct hp_buffer *output, struct hp_buffer *errors,
                       struct hp_error *error)
{
    char *printed = quotable(output), *said = quotable(errors);
    char *reply = memmem(printed, output->length, HP_SHELL_PROBE_REPLY, strlen(HP_SHELL_PROBE_REPLY));
    bool ssh_failed = WIFEXITED(wait_status) && WEXITSTATUS(wait_status) == HP_SSH_FAILED;
    char *last_line = hp_ssh_last_words(said);

    if (ssh_failed)
        hp_ssh_recognize(said, error);
    if (reply)
        hp_fail(error, HP__CODE__SHELL, "an rc file started another shell; received \"%.200s\"%s%.200s",
                printed, *last_line ? " and " : "", last_line);
    else if (WIFSIGNALED(wait_status))
        hp_fail(error, HP__CODE__LINK, "the login was ended by signal %d", WTERMSIG(wait_status));
    else if (ssh_failed)
        hp_ssh_blame(said, error);
    else
        hp_fail(error, HP__CODE__NO_AGENT, "no agent of version %s answered: %.300s", HP_VERSION,
                *last_line ? last_line
                : *printed ? printed
                           : "the login shell just ended");
    free(last_line);
}
