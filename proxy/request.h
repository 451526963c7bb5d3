/* Turns the command line into a request, and takes it to this host's agent. */
#pragma once

#include "protocol/link.h"
#include "proxy/command_line.h"

bool hp_request_has_stdin(const struct hp_command_line *line);
bool hp_request_saves_trace(const struct hp_command_line *line);
void hp_request_send(const struct hp_command_line *line, bool has_stdin, uint64_t archive_size,
                     struct hp_link *link);

/* A connection to the agent, which is started if the action needs one. Otherwise returns -1, and leaves
 * `error` empty, when there is none. */
int hp_request_connect(const struct hp_command_line *line, struct hp_error *error);

/* For `down --force`: a retired agent takes no requests, but TERM ends its commands. */
void hp_request_stop_retired(const struct hp_command_line *line);
