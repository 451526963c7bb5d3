/* A reliable queue pair with its pinned buffers: messages go out of one ring of slots, and come into
 * another. */
#pragma once

#include <rdma/rdma_cma.h>
#include <stdbool.h>

#include "protocol/error.h"

/* Both ends must agree on these, so they are part of the wire version. */
enum { HP_SLOT_SIZE = 16 << 10, HP_SEND_SLOTS = 6, HP_RECEIVE_SLOTS = 8 };

/* Starts zeroed. */
struct hp_queues {
    struct rdma_cm_id *id;
    struct ibv_comp_channel *channel; /* Its descriptor becomes readable: call hp_queues_woken. */
    struct ibv_cq *sends, *receives;
    struct ibv_mr *region;
    uint8_t *memory;
    uint64_t posted, acknowledged; /* Counts of what was sent. */
    struct ibv_send_wr batch[HP_SEND_SLOTS];
    struct ibv_sge pieces[HP_SEND_SLOTS];
    size_t batched;
    struct hp_error error; /* Once set, nothing more is sent. */
};

/* Every receive slot is posted. After a failure it must still be closed. */
int hp_queues_open(struct hp_queues *queues, struct rdma_cm_id *id, struct hp_error *error);
void hp_queues_close(struct hp_queues *queues);

/* The next send slot; or NULL, and the channel then wakes when there is one. */
uint8_t *hp_queues_free_slot(struct hp_queues *queues);
/* Each of these uses up that slot. A probe is answered by the peer's adapter, and needs no receive slot. */
void hp_queues_send(struct hp_queues *queues, size_t length);
void hp_queues_probe(struct hp_queues *queues);
void hp_queues_flush(struct hp_queues *queues); /* Nothing leaves before this, so that many share one call. */
/* Whether that many sends have been acknowledged. If not, the channel wakes at the next one. */
bool hp_queues_have_sent(struct hp_queues *queues, uint64_t count);

void hp_queues_woken(struct hp_queues *queues);
/* The next message, or NULL. Its slot stays ours until it is given back. */
const uint8_t *hp_queues_receive(struct hp_queues *queues, size_t *length);
void hp_queues_give_back(struct hp_queues *queues, const uint8_t *slot);
