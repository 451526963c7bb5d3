/* Asks hosts for samples of what runs on them. All text in a reading is UTF-8 with no control characters. */
#pragma once

#include "protocol/frame.h"
#include "protocol/sample.pb-c.h"
#include "proxy/view/glance.h"

#define HP_WAIT_OPTION                                                                              \
    {                                                                                               \
        .name = "--wait", .value = "TIME", .help = "how long a host may lag behind the others (1s)" \
    }

/* One for each host, which it owns. Starts zeroed. */
struct hp_readings {
    Hp__Reading **at;
    size_t count;
};

enum hp_extent { HP_COMMANDS_ONLY, HP_WITH_NODES };

/* Adds the readings of these hosts, logging in where need be. */
void hp_readings_take(struct hp_readings *readings, const struct hp_command_line *line,
                      const struct hp_origins *origins, const struct hp_strings *hosts,
                      enum hp_extent extent);

/* Of the line's hosts. If it has none: of this host and its origins' trees, and of the hosts that launchers
 * have gone on to from there; or of none, if no agent is running. */
struct hp_readings hp_readings_take_all(const struct hp_command_line *line, enum hp_extent extent);

void hp_readings_add(struct hp_readings *readings, Hp__Reading *reading);
Hp__Reading *hp_reading_of_trouble(const char *host, const char *trouble);
void hp_readings_sort(struct hp_readings *readings);                               /* n9 before n10. */
Hp__Reading *hp_readings_find(const struct hp_readings *sorted, const char *host); /* Or NULL. */
void hp_readings_free(struct hp_readings *readings);

/* Names the hosts that gave no sample, on stderr. Returns the exit status. */
int hp_readings_verdict(const struct hp_readings *readings);
