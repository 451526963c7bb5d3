/* Reads the ports of many hosts, once or again and again. */
#pragma once

#include "proxy/fabric/dialogue.h"

/* Set `line`, and zero the rest. */
struct hp_inventory {
    const struct hp_command_line *line;
    Hp__Fabric **fabrics; /* One for each host; NULL if it did not answer. */
    struct hp_dialogue dialogue;
};

/* Where error counters are above zero, it reads them again a moment later, to see whether they rise. */
void hp_inventory_take(struct hp_inventory *inventory);
/* Shows each round after the first, until that returns false or no host is left. */
void hp_inventory_repeat(struct hp_inventory *inventory, hp_time interval,
                         bool (*show)(const struct hp_inventory *inventory, void *context), void *context);
void hp_inventory_free(struct hp_inventory *inventory);

size_t
hp_inventory_tell_troubles(const struct hp_inventory *inventory); /* Returns how many hosts did not answer. */
