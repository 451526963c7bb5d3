/* A persistent agent's ports, their cards, and the connections that have yet to prove the secret. */
#pragma once

#include "protocol/settings.h"

void hp_gates_open(const struct hp_settings *settings); /* Borrows them. */
/* Follows the host's addresses as they come and go, and puts back any card that is missing. */
int hp_gates_refresh(struct hp_error *error);
void hp_gates_close(void);
