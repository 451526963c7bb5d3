/* What goes wrong in a schedule, and when. */
#pragma once

#include "tests/sim/world.h"

enum fault_kind {
    KILL,
    FREEZE,
    ISOLATE,
    PART_PAIR,
    CUT_FABRIC,
    CUT_ETHERNET,
    DELAY,
    RESET_LINKS,
    DROP_SESSIONS,
    RETIRE,
    FORCE_OUT,
    FAULT_KINDS,
};

struct fault {
    enum fault_kind kind;
    struct host *host;  /* NULL for every host. */
    struct host *other; /* Of a pair. */
    hp_time at, length;
    hp_time delay;
    bool by_call; /* A call to `down` brings it about, and sets the length when it ends. */
    struct hp_entry entry;
    struct hp_timer timer;
};

extern struct hp_list faults;

struct fault *fault_add(struct fault fault);
bool fault_hits(const struct fault *fault, const struct host *host);
bool fault_lies_between(const struct fault *fault, const struct host *a, const struct host *b);

/* The state of the network now. */
bool fault_parts(const struct host *a, const struct host *b, bool over_rdma);
bool fault_parted(const struct host *a, const struct host *b, bool over_rdma, hp_time at); /* Or then. */
hp_time fault_delay(const struct host *a, const struct host *b);
