/* Has pairs of ports exchange messages over RDMA CM. */
#pragma once

#include "proxy/fabric/inventory.h"

struct hp_pair_end {
    const char *host;
    const Hp__Echoes__Echo *echo;
};

struct hp_pair {
    struct hp_pair_end from, to;
    uint64_t nanoseconds;
    char *failure; /* NULL if it works. */
};

/* Starts zeroed. */
struct hp_trial {
    struct hp_pair *pairs; /* Those that fail first, then the slowest. */
    size_t count, failed;
    struct hp_strings left_out, reasons; /* Hosts that are in no pair, or have a port that cannot answer. */
    Hp__Echoes **echoes;                 /* What the pairs borrow from. */
    size_t hosts;
};

void hp_trial_run(struct hp_trial *trial, const struct hp_inventory *inventory, size_t peers);
void hp_trial_free(struct hp_trial *trial);
