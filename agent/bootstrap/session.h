/* The far end of a login: `hproxy-agent --login VERSION EARLIER SETTING=VALUE...`. It starts this login's own
 * agent, prints the agent's greeting, and then joins its own stdin and stdout to the agent until either side
 * closes. EARLIER can name the agent of an earlier login instead, to renew it or to find it again. */
#pragma once

#include <stddef.h>

#include "protocol/frame.h"

#define HP_TEXT_OF(token) #token
#define HP_TEXT(macro) HP_TEXT_OF(macro)
#define HP_LOGIN_VERSION HP_TEXT(HP_WIRE_VERSION) "/" HP_VERSION

enum { HP_WRONG_VERSION = 126 };

char *hp_session_word_for(const Hp__Login *order); /* EARLIER. The caller frees. */
int hp_session_main(char **words, size_t count);

/* Its parts, for a session in a Slurm step. `words` begin with EARLIER. */
typedef int hp_greeting_printer(Hp__Greeting *greeting);
bool hp_session_speaks(const char *version); /* Says so on stderr if not. */
void hp_session_serve(char **words, size_t count, hp_greeting_printer *print);

/* HOST/ADDRESS/UID: where a login has arrived. Cloned machines have equal names. The caller frees. */
char *hp_session_place(const char *ssh_connection);
