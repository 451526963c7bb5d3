/* How a persistent agent is found: for each of its addresses it leaves a card, with its port and secret, in
 * ~/.local/state/hproxy/persistent/. Going by address makes every name of a host work, and no other's. */
#pragma once

#include "agent/link/tls.h"

/* `ip` names the card, and `address` is IP:PORT. */
int hp_card_write(const char *ip, const char *address, const struct hp_tls_key *key, struct hp_error *error);
bool hp_card_exists(const char *ip);
void hp_card_remove(const char *ip, const struct hp_tls_key *key); /* Unless another host has replaced it. */

bool hp_cards_exist(void);
/* NULL if there is none that is ours alone. Else it has a contact with one address. The caller frees it. */
Hp__Greeting *hp_card_read(const char *ip);
