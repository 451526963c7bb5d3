/* Sorts hosts into groups that have something in common, to be shown under one folded list. */
#pragma once

#include "protocol/base/text.h"

typedef int hp_host_order(size_t a, size_t b, void *context);
/* `first` is the index of one of the group's `count` hosts. */
typedef void hp_group_shower(size_t first, const char *folded, size_t count, void *context);

/* Shows the groups in the order of their first hosts. */
void hp_groups_show(const struct hp_strings *hosts, hp_host_order *order, hp_group_shower *show,
                    void *context);
