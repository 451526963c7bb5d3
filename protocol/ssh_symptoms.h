/* The system's ssh, run with nobody to answer it: how to call it, and what its complaints mean. */
#pragma once

#include "protocol/error.h"

#define HP_SSH_UNATTENDED                                                                       \
    "-T -a -x -oBatchMode=yes -oLogLevel=ERROR -oClearAllForwardings=yes -oRemoteCommand=none " \
    "-oPermitLocalCommand=no -oControlMaster=no -oControlPersist=no -oServerAliveInterval=0"

enum { HP_SSH_FAILED = 255 };

/* For an ssh that printed `said` on stderr. Returns -1 if it is recognised, or else 0. */
int hp_ssh_recognize(const char *said, struct hp_error *error);
/* The same, after HP_SSH_FAILED: what is not recognised counts as a refusal. Returns -1. */
int hp_ssh_blame(const char *said, struct hp_error *error);

char *hp_ssh_last_words(const char *said); /* The last line, or "". The caller frees. */
