/* Gets trace documents from this host's origins. */
#pragma once

#include <jansson.h>

#include "proxy/command_line.h"

/* The latest launches of the caller's own origin, with those of each other one in "other_origins". */
json_t *hp_document_fetch_latest(const struct hp_command_line *line, uint32_t count);

bool hp_is_launch_id(const char *word); /* 17, or 17@HOST:PID. */
/* By a launch's id, or from a file. Fatal if there is no such. */
json_t *hp_document_named(const struct hp_command_line *line, const char *word);
