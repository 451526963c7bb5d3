/* What `hproxy topo` shows of a topology that some hosts share. */
#pragma once

#include "proxy/place/topology.h"

void hp_chart_print(const Hp__Topology *topology, const char *hosts);
json_t *hp_chart_json(const Hp__Topology *topology);
