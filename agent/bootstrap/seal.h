/* Keeps a ticket's secret from whoever can read srun's traffic. The origin makes a key pair, and gives the
 * step its public half. Each secret comes back encrypted to that, as OpenSSL's CMS enveloped data. */
#pragma once

#include <stdbool.h>

#include "protocol/frame.h"

/* At the origin. The key lasts as long as the process, and the text is NULL if OpenSSL cannot make one. */
const char *hp_seal_public_key(void);
bool hp_seal_open(Hp__Contact *contact); /* Replaces the sealed secret with the plain one. */

bool hp_seal(Hp__Contact *contact, const char *public_key); /* The other way, in the step. */
