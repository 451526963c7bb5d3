/* The system's ssh, run with nobody to answer it: how to call it, and what its complaints mean. */
#pragma once

#include "protocol/base/text.h"
#include "protocol/error.h"

#define HP_SSH_UNATTENDED                                                                       \
    "-T -a -x -oBatchMode=yes -oLogLevel=ERROR -oClearAllForwardings=yes -oRemoteCommand=none " \
    "-oPermitLocalCommand=no -oControlMaster=no -oControlPersist=no -oServerAliveInterval=0"

/* Adds the words that make ssh print its configuration for a host, but for the command. */
void hp_ssh_add_question(struct hp_strings *argv, const char *ssh, char *const *options, size_t count,
                         const char *host);

enum { HP_SSH_FAILED = 255 };

/* For an ssh that printed `said` on stderr. Returns -1 if it is recognised, or else 0. */
int hp_ssh_recognize(const char *said, struct hp_error *error);
/* The same, after HP_SSH_FAILED: what is not recognised counts as a refusal. Returns -1. */
int hp_ssh_blame(const char *said, struct hp_error *error);

char *hp_ssh_last_words(const char *said); /* The last line, or "". The caller frees. */
