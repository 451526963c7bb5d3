/* Which hosts to look at when the user names none. */
#pragma once

#include "proxy/view/readings.h"

/* Each list is sorted as readings are, and has no name twice. */
struct hp_view_scope {
    struct hp_origins origins;
    struct hp_strings hosts;   /* This one and those of their trees; none if no agent is running. */
    struct hp_strings trusted; /* Those of them that may relay. */
    struct hp_strings at_home; /* Those of these that share our home. */
    const char *relays;        /* The setting. */
};

struct hp_view_scope hp_view_scope_of_trees(const struct hp_command_line *line);
void hp_view_scope_free(struct hp_view_scope *scope);

/* The hosts beyond the scope that a launcher has gone on to, by the word of trusted hosts: no other can make
 * us log in anywhere, and one that lacks our home only to others in `relays`. The caller frees. */
struct hp_strings hp_view_scope_onward(const struct hp_view_scope *scope, const struct hp_readings *readings);

bool hp_names_include(const struct hp_strings *sorted, const char *name);
