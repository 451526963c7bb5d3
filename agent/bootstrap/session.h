/* The far end of a login: `hproxy-agent --login VERSION PID SETTING=VALUE...`. It finds or starts this host's
 * agent (only finds, if PID is not 0), prints the agent's greeting, and then joins its own stdin and stdout
 * to the agent until either side closes. */
#pragma once

#include <stddef.h>

#include "protocol/frame.h"

#define HP_TEXT_OF(token) #token
#define HP_TEXT(macro) HP_TEXT_OF(macro)
#define HP_LOGIN_VERSION HP_TEXT(HP_WIRE_VERSION) "/" HP_VERSION

int hp_session_main(char **words, size_t count);
