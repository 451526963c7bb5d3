/* The tree, as `status --json` and traces give it. */
#pragma once

#include <jansson.h>

#include "protocol/hproxy.pb-c.h"

json_t *hp_status_json(const Hp__Status *status); /* NULL means that no agent is running. */
size_t hp_status_depth(const Hp__Status *status, const Hp__Status__Host *host);
