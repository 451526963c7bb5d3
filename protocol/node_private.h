/* The node as its seats and its origin see it. */
#pragma once

#include "protocol/base/index.h"
#include "protocol/base/list.h"
#include "protocol/node.h"
#include "protocol/trace/recorder.h"

#define HP_PROBE_LASTS (4 * HP_SECOND) /* TCP sends its first packet three times in that. */
/* Where no command is at stake, a member and its origin give up on each other after this much silence. */
#define HP_IDLE_SILENCE_LIMIT (300 * HP_SECOND)

struct hp_ticket {
    uint64_t id; /* 0 if no login has started the node. */
    uint8_t secret[HP_SECRET_SIZE];
    Hp__Base *base;
    hp_time expires; /* On the clock. */
    bool used;
};

struct hp_node {
    struct hp_io io;
    char *host, *socket;
    uint32_t pid;
    uint64_t incarnation;
    struct hp_ticket ticket;

    hp_time clock;           /* Real time, for deadlines that must pass while we are stopped. */
    struct hp_timers timers; /* Time awake, for judging others. */
    struct hp_timer beat, listen;

    struct hp_recorder recorder;
    struct hp_origin *origin;
    struct hp_seat *root; /* Our seat in our own tree. */
    struct hp_list
        seats; /* In our login's origin's tree, and in those of nested calls that it has introduced. */
    struct hp_index seat_index;
    struct hp_list uplinks;

    hp_time idle_until, retired_at;
    bool retired, forced;
};

bool hp_ticket_is_expected(const struct hp_node *node); /* Its origin is about to use it. */

size_t hp_node_count_commands(const struct hp_node *node);
