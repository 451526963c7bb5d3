/* What an event is about, and how much -v it takes to show it. */
#pragma once

#include <stdbool.h>

#include "protocol/hproxy.pb-c.h"

enum { HP_SUBSYSTEMS = HP__SUBSYSTEM__COMMAND + 1, HP_PHASES = HP__PHASE__IN_RUN + 1, HP_HIGHEST_LEVEL = 3 };

struct hp_topic {
    Hp__Subsystem subsystem;
    uint32_t level;
};

#define HP_TOPIC(SUBSYSTEM, level) ((struct hp_topic){ HP__SUBSYSTEM__##SUBSYSTEM, level })

/* Levels are one number, with two bits for each subsystem. 0 shows nothing. */
bool hp_levels_parse(const char *text, uint32_t *levels); /* Such as 2, ssh=3,tree=1 or 1,ssh=3. */
bool hp_levels_show(uint32_t levels, struct hp_topic topic);

bool hp_failure_is_traced(const Hp__Failure *failure); /* It is no doing of the user's. Accepts NULL. */

const char *hp_subsystem_name(Hp__Subsystem subsystem);
const char *hp_phase_name(Hp__Phase phase);
