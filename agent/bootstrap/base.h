/* What a login's commands start from: the environment and limits that sshd gave the shell, not what the rc
 * files made of them that day. Each command reads the rc files again. */
#pragma once

#include "protocol/hproxy.pb-c.h"

/* The caller frees these with hp_message_free. */
Hp__Base *hp_base_from_login(void);  /* For a process whose parent is the login shell. */
Hp__Base *hp_base_from_passwd(void); /* Where there is no sshd. */

uint64_t hp_rc_stamp(const char *home); /* Changes when an rc file does. */
