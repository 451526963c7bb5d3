/* Whether a host's kernel answers a connection. Nothing is sent on it, so no secret is needed. */
#pragma once

#include <stdbool.h>

/* As in hp_io. */
void *hp_probe_open(void *context, const char *address);
bool hp_probe_close(void *probe);
