#include "agent/bootstrap/diagnosis.h"

#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#include "agent/bootstrap/finder.h"
#include "agent/bootstrap/greeting.h"
#include "protocol/ssh_symptoms.h"

enum { SSHD_REFUSED_SESSION = 254 }; /* Its status after /etc/nologin, or a refusal by PAM's session. */

static const char *quotable(struct hp_buffer *buffer)
{
    hp_greeting_blank(buffer);
    const char *text = hp_buffer_text(buffer);

    return strstr(text, HP_FINDER_HAS_BEGUN) ? hp_after_label(text, HP_FINDER_HAS_BEGUN) : text;
}

static void diagnose_session(int status, const char *words, struct hp_error *error)
{
    if (status == SSHD_REFUSED_SESSION || strstr(words, "Password change required") ||
        strstr(words, "This account is currently not available"))
        hp_fail(error, HP__CODE__DENIED, "%s", *words ? words : "sshd refused the session");
    else
        hp_fail(error, HP__CODE__SHELL, "a forced command or another shell ran in place of the agent%s%s",
                *words ? ": " : "", words);
}

void hp_diagnose_login(enum hp_login_stage stage, int wait_status, struct hp_buffer *output,
                       struct hp_buffer *errors, struct hp_error *error)
{
    const char *said = quotable(errors);
    char *both = hp_format("%s\n%s", quotable(output), said), *words = hp_ssh_last_words(both);
    int status = WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) : -1;

    if (status == HP_SSH_FAILED && stage == HP_IN_BOOTSTRAP_COMMAND)
        hp_ssh_recognize(said, error);
    if (WIFSIGNALED(wait_status))
        hp_fail(error, HP__CODE__LINK, "the login was ended by signal %d", WTERMSIG(wait_status));
    else if (stage == HP_IN_SESSION)
        diagnose_session(status, words, error);
    else if (stage == HP_IN_BOOTSTRAP_COMMAND)
        hp_fail(error, HP__CODE__BOOTSTRAP, "the bootstrap command exited with %d%s%s", status,
                *words ? ": " : "", words);
    else if (stage == HP_BEFORE_SESSION && status == HP_SSH_FAILED)
        hp_ssh_blame(said, error);
    else
        hp_fail(error, HP__CODE__NO_AGENT, "no agent of version %s answered: %s", HP_VERSION,
                *words ? words : "the login shell just ended");
    free(words);
    free(both);
}
