/* Turns the command line into a request for this host's agent. */
#pragma once

#include "protocol/link.h"
#include "proxy/command_line.h"
#include "system/rendezvous.h"

bool hp_request_has_stdin(const struct hp_command_line *line);
bool hp_request_saves_trace(const struct hp_command_line *line);
void hp_request_send(const struct hp_command_line *line, const struct hp_rendezvous *rendezvous,
                     bool has_stdin, uint64_t archive_size, struct hp_link *link);
