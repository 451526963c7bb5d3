/* What `hproxy fabric` prints: tables in text.c, and JSON in json.c. */
#pragma once

#include <jansson.h>

#include "proxy/fabric/oddities.h"
#include "proxy/fabric/trial.h"

void hp_fabric_print_summary(const struct hp_inventory *inventory, const struct hp_judged_ports *ports);
void hp_fabric_print_ports(const struct hp_inventory *inventory, const struct hp_judged_ports *ports);
void hp_fabric_print_totals(const struct hp_inventory *inventory, const struct hp_judged_ports *ports);
/* Leaves out the ports past `most`, and what is past `width` on each line. */
void hp_fabric_print_rates(const struct hp_inventory *inventory, const struct hp_judged_ports *ports,
                           size_t most, size_t width);
void hp_fabric_print_trial(const struct hp_trial *trial);

/* The trial may be NULL. */
json_t *hp_fabric_json(const struct hp_inventory *inventory, const struct hp_judged_ports *ports,
                       const struct hp_trial *trial);
