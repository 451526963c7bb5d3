/* What `hproxy status`, `config` and `--help` print. */
#pragma once

#include "proxy/config.h"

void hp_report_status(const Hp__Status *status, bool json); /* NULL if no agent is running. */
void hp_report_config(const struct hp_config *config, bool json);
void hp_report_help(void);
