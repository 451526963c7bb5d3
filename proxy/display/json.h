/* `run --json`: an array, with a line for each host as it finishes. */
#pragma once

#include "protocol/frame.h"
#include "proxy/display/spool.h"

/* `outputs` is NULL if they went elsewhere. */
void hp_json_result(const char *host, int status, const Hp__Result *result, const struct hp_spool *outputs);
void hp_json_end(void);
