/* From a seed to a cluster, its calls and its faults. */
#pragma once

#include "tests/sim/world.h"

/* The worst seen, in schedules whose one fault strikes a cluster at steady work. */
struct figures {
    hp_time death_reported, silence_named, children_resumed;
};

/* Each plays one schedule to its end, and exits at the first broken promise. `hosts` may be 0, for any
 * number. */
void schedule_play(uint64_t seed, size_t hosts, struct figures *figures);
void schedule_play_without_faults(size_t hosts);

/* For a program that plans its own calls, in between. */
void schedule_build_hosts(size_t count);
void schedule_play_out(void);

/* drill.c */
void drill_plan(void);
void drill_judge(struct figures *figures);

/* failover.c */
void failover_plan(void);
void failover_judge(void);

/* outage.c */
void outage_plan(void);
void outage_judge(void);

/* renewal.c */
void renewal_play(size_t hosts);
