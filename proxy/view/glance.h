/* Runs a brief task on many hosts, each through an origin whose tree has it already. So looking needs no
 * login of the looker's own. */
#pragma once

#include "proxy/origins.h"
#include "proxy/survey.h"

struct hp_origins hp_glance_find_origins(const struct hp_command_line *line);

/* Hosts that no tree has go through the caller's own origin. The caller frees the answers. */
struct hp_answer *hp_glance(const struct hp_command_line *line, const struct hp_origins *origins,
                            const struct hp_strings *hosts, char *const *task);

bool hp_glance_can_use(const Hp__Status__Host *host); /* A retired one only while it has commands. */
