/* Where -v's lines go: stderr, or the log-file. */
#pragma once

#include "protocol/trace/topic.h"
#include "proxy/command_line.h"

void hp_log_open(const struct hp_command_line *line); /* Begins with the settings. */
HP_PRINTF(2) void hp_log(struct hp_topic topic, const char *format, ...);
void hp_log_event(const Hp__Event *event);

/* A setting's value as logs and traces may hold it. The caller frees. */
char *hp_log_value(const struct hp_config *config, size_t setting);
