/* Opens a link to an agent. Its addresses are tried side by side, each a moment after the one before, and the
 * first that proves the secret wins: on many clusters some address leads to another host, or nowhere. */
#pragma once

#include "protocol/link.h"

void hp_dial(void *context, struct hp_link *link, const Hp__Dial *order);

/* The same over an SSH channel. Takes the descriptor. */
void hp_dial_channel(struct hp_link *link, const Hp__Contact *contact, int fd, const char *ssh_connection);
