/* The server's side of PMI-1, by which MPICH and its relatives find each other: a line of NAME=VALUE words
 * from the rank, and a line back. Flux's RFC 13 describes it. */
#pragma once

#include "protocol/launch/space.h"

enum { HP_LONGEST_PMI_LINE = 2 * HP_LONGEST_VALUE };
enum { HP_BROKEN_JOB_STATUS = 255 }; /* For a failure that has no status of its own. */

/* Set the first four fields, and zero the rest. */
struct hp_pmi {
    struct hp_space *space;
    size_t local, size;
    const char *job_name;
    bool in_use;     /* Between init and finalize. */
    uint32_t status; /* For the job, after HP_PMI_ENDS_JOB. */
};

enum hp_pmi_outcome {
    HP_PMI_ANSWERED,
    HP_PMI_WANTS_BARRIER, /* Answer with hp_pmi_pass_barrier. */
    HP_PMI_ENDS_JOB,      /* `error` completes "rank 3 on n1 ...". */
};

/* Takes a line without its newline, and may change it. */
enum hp_pmi_outcome hp_pmi_serve(struct hp_pmi *pmi, char *line, struct hp_buffer *answer,
                                 struct hp_error *error);
void hp_pmi_pass_barrier(struct hp_buffer *answer);

/* PMI_process_mapping, for hosts that are numbered in the order of their first ranks. NULL if it is too long
 * for a value: a library that finds none compares host names instead. The caller frees. */
char *hp_pmi_process_mapping(const uint32_t *rank_hosts, size_t size);
