/* A launch is one call, whose task on each host (agent/launch/) starts the ranks there.
 *
 *     Setup -> every host is Ready -> Plan -> barriers and streams -> each host's result
 *
 * So no rank starts until every host has answered, has the program, and has room. */
#pragma once

#include "proxy/command_line.h"
#include "proxy/place/options.h"

struct hp_launch_options {
    struct hp_place_options place;
    bool dry_run, report_bindings, labels;
};

/* Runs line->words, with line->env in line->cwd. Returns the exit status. */
int hp_launch(struct hp_command_line *line, const struct hp_launch_options *options);
