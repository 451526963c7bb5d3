/* The tree, as `status --json` and traces give it. */
#pragma once

#include <jansson.h>

#include "proxy/origins.h"

json_t *hp_status_json(const Hp__Status *status); /* NULL means that no agent is running. */
/* The same of the caller's own origin, with the others' as "other_origins". */
json_t *hp_origins_json(const struct hp_origins *origins);
size_t hp_status_depth(const Hp__Status *status, const Hp__Status__Host *host);
