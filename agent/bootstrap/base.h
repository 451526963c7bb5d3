/* What a login's commands start from: the environment and limits that sshd gave the shell, not what the rc
 * files made of them that day. Each command reads the rc files again. */
#pragma once

#include "protocol/hproxy.pb-c.h"

/* The caller frees these with hp_message_free. */
Hp__Base *hp_base_from_login(void);  /* For a process whose parent is the login shell. */
Hp__Base *hp_base_from_passwd(void); /* Where there is no sshd. */

uint64_t hp_base_stamp(const Hp__Base *base); /* Of its watched files, as they are now. */
/* For the login that this process is part of. Equal ones would give a command the same. */
uint64_t hp_base_fingerprint(const Hp__Base *base);
