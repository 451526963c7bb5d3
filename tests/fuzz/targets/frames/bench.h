/* One real node in memory. All that it dials, logs in to and spawns is only a record here. */
#pragma once

#include "protocol/node.h"

enum { MOST = 8, REMEMBERED = 8 };

struct peer {
    struct hp_link *ours, *nodes; /* The node's is NULL once it has closed it. */
    bool opening, is_client;
    struct {
        uint64_t id, offset;
        struct hp_path path;
    } heard[REMEMBERED]; /* Of the latest messages, so that a reply can fit. */
    size_t heard_count;
};

struct session {
    struct hp_downlink *downlink; /* NULL once logged out. */
    bool answered;
};

struct process {
    struct hp_command *command; /* NULL once released. */
    bool started, output_ended;
};

extern struct bench {
    struct hp_node *node;
    hp_time clock;
    uint64_t last_number;
    bool obliging; /* Whether peers log in, dial and join as they are told. */
    struct peer peers[2 * MOST];
    struct session sessions[MOST];
    struct process processes[MOST];
    size_t peer_count, session_count, process_count;
} bench;

void bench_open(void);
void bench_close(void);
void bench_settle(void);

bool bench_has_room(void); /* For a client or parent. */
void bench_add_client(const Hp__Request *request);
void bench_add_parent(bool over_ssh);
void bench_answer(struct session *session, Hp__Answer answer); /* Adds a contact. */
