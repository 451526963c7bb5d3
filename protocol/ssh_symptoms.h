/* The system's ssh, run on our own behalf: how to call it, and what its complaints mean. */
#pragma once

#include "protocol/base/text.h"
#include "protocol/error.h"

/* Nothing but the command. OpenSSH knows RemoteCommand only from 7.6. A narrower IgnoreUnknown would replace
 * the user's own, whose configuration `ssh -G` has judged by then. */
#define HP_SSH_COMMAND_ONLY "-T -a -x -oClearAllForwardings=yes -oIgnoreUnknown=* -oRemoteCommand=none"
/* And nothing that outlasts it. */
#define HP_SSH_OWN_LOGIN \
    HP_SSH_COMMAND_ONLY  \
    " -oPermitLocalCommand=no -oControlMaster=no -oControlPersist=no -oServerAliveInterval=0"

/* Adds the words that make ssh print its configuration for a host, but for the command. */
void hp_ssh_add_question(struct hp_strings *argv, const char *ssh, char *const *options, size_t count,
                         const char *host);

/* A login's event, by which the origin knows that it now waits for a person. */
#define HP_SSH_ASKS "ssh asks at the terminal of the call that began this login"

enum { HP_SSH_FAILED = 255 };

/* For an ssh that printed `said` on stderr. Returns -1 if it is recognised, or else 0. */
int hp_ssh_recognize(const char *said, struct hp_error *error);
/* The same, after HP_SSH_FAILED: what is not recognised counts as a refusal. Returns -1. */
int hp_ssh_blame(const char *said, struct hp_error *error);

/* As many of the last lines as fit in a message, joined into one; or "". The caller frees. */
char *hp_ssh_last_words(const char *said);
