/* This host's topology, as a task sees it: within its cpuset and affinity, and by its HWLOC_ variables. */
#pragma once

#include "protocol/base/buffer.h"
#include "protocol/error.h"

/* Adds a packed Hp__Topology. It runs hproxy-topology and waits for it, unless the answer is remembered, so
 * call it before starting other children or binding this process. */
int hp_topology_summarize(struct hp_buffer *summary, struct hp_error *error);

int hp_topology_main(char **argv); /* A task that writes the summary to stdout. */
