/* What users hunt for: the signs that something is wrong with a process or a host. */
#pragma once

#include "proxy/view/readings.h"

/* A set of marks has a bit for each. The gravest come first. */
enum hp_mark { HP_SILENT, HP_STOPPED, HP_LOW_MEMORY, HP_IDLE, HP_SHARED_CORE, HP_MARKS };

enum {
    HP_GRAVE_MARKS = 1 << HP_SILENT | 1 << HP_STOPPED | 1 << HP_LOW_MEMORY
}; /* The job cannot go on so. */

const char *hp_mark_name(enum hp_mark mark);
int hp_gravity(unsigned marks); /* Of the gravest; 0 for none. */

unsigned hp_rank_marks(const Hp__Sample__Rank *rank);
/* A rank's marks stand at its busiest process. */
unsigned hp_process_marks(const Hp__Sample__Command *command, const Hp__Sample__Process *process);
unsigned hp_host_marks(const Hp__Reading *reading); /* Its own and its ranks'. */

/* Such as "rank 3 stopped; ranks 0-1 share a core". Empty if there are no marks. The caller frees. */
char *hp_host_note(const Hp__Reading *reading);

struct hp_tally {
    size_t ranks, marked[HP_MARKS]; /* Hosts or ranks, whichever the mark is for. */
    unsigned marks;
};

struct hp_tally hp_tally_of(const struct hp_readings *readings);
char *hp_tally_text(const struct hp_tally *tally); /* "1 rank stopped, 2 ranks idle". The caller frees. */
