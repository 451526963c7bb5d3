#include "agent/rdma/queues.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>

#include "protocol/base/memory.h"
#include "system/os.h"

enum { PINNED = (HP_RECEIVE_SLOTS + HP_SEND_SLOTS) * HP_SLOT_SIZE };

static uint8_t *slot_at(const struct hp_queues *queues, uint64_t index)
{
    return queues->memory + index * HP_SLOT_SIZE;
}

static uint8_t *next_send_slot(const struct hp_queues *queues)
{
    return slot_at(queues, HP_RECEIVE_SLOTS + queues->posted % HP_SEND_SLOTS);
}

static bool allocate(struct hp_queues *queues)
{
    struct rdma_cm_id *id = queues->id;
    /* Pages of its own, as a forked child loses those that are registered. */
    void *memory = mmap(NULL, PINNED, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (memory == MAP_FAILED)
        return false;
    queues->memory = memory;
    queues->region = ibv_reg_mr(id->pd, memory, PINNED, IBV_ACCESS_LOCAL_WRITE);
    queues->channel = queues->region ? ibv_create_comp_channel(id->verbs) : NULL;
    if (!queues->channel)
        return false;
    fcntl(queues->channel->fd, F_SETFL, O_NONBLOCK);
    queues->sends = ibv_create_cq(id->verbs, HP_SEND_SLOTS, NULL, queues->channel, 0);
    queues->receives = ibv_create_cq(id->verbs, HP_RECEIVE_SLOTS, NULL, queues->channel, 0);
    struct ibv_qp_init_attr shape = {
        .send_cq = queues->sends,
        .recv_cq = queues->receives,
        .cap = { .max_send_wr = HP_SEND_SLOTS,
                 .max_recv_wr = HP_RECEIVE_SLOTS,
                 .max_send_sge = 1,
                 .max_recv_sge = 1 },
        .qp_type = IBV_QPT_RC,
        .sq_sig_all = 1,
    };
    return queues->sends && queues->receives && rdma_create_qp(id, id->pd, &shape) == 0;
}

int hp_queues_open(struct hp_queues *queues, struct rdma_cm_id *id, struct hp_error *error)
{
    queues->id = id;
    /* The soft limit is put back, since commands inherit it. */
    struct rlimit locked = hp_raise_limit(RLIMIT_MEMLOCK);
    int cause = allocate(queues) ? 0 : errno;
    setrlimit(RLIMIT_MEMLOCK, &locked);

    if (!id->qp && (cause == ENOMEM || cause == EPERM) && locked.rlim_max != RLIM_INFINITY)
        return hp_fail(error, HP__CODE__LOCAL,
                       "locked memory is limited to %llu KiB (ulimit -l), and each link needs %d",
                       (unsigned long long)locked.rlim_max >> 10, PINNED >> 10);
    if (!id->qp)
        return hp_fail(error, HP__CODE__LOCAL, "cannot make a queue pair: %s", strerror(cause));
    ibv_req_notify_cq(queues->receives, 0);
    for (size_t i = 0; i < HP_RECEIVE_SLOTS; i++)
        hp_queues_give_back(queues, slot_at(queues, i));
    return 0;
}

void hp_queues_close(struct hp_queues *queues)
{
    if (queues->id && queues->id->qp)
        rdma_destroy_qp(queues->id);
    if (queues->receives)
        ibv_destroy_cq(queues->receives);
    if (queues->sends)
        ibv_destroy_cq(queues->sends);
    if (queues->channel)
        ibv_destroy_comp_channel(queues->channel);
    if (queues->region)
        ibv_dereg_mr(queues->region);
    if (queues->memory)
        munmap(queues->memory, PINNED);
}

static void check_post(struct hp_queues *queues, int result)
{
    if (result != 0)
        hp_fail(&queues->error, HP__CODE__LINK, "the queue pair has failed: %s", strerror(result));
}

static bool check_completion(struct hp_queues *queues, const struct ibv_wc *completion)
{
    if (completion->status == IBV_WC_RETRY_EXC_ERR)
        hp_fail(&queues->error, HP__CODE__LINK, "its adapter does not acknowledge packets");
    else if (completion->status != IBV_WC_SUCCESS)
        hp_fail(&queues->error, HP__CODE__LINK, "%s", ibv_wc_status_str(completion->status));
    return completion->status == IBV_WC_SUCCESS;
}

static void collect_sends(struct hp_queues *queues)
{
    struct ibv_wc completions[HP_SEND_SLOTS];
    int count = ibv_poll_cq(queues->sends, HP_COUNT(completions), completions);

    for (int i = 0; i < count; i++)
        queues->acknowledged += check_completion(queues, &completions[i]);
}

/* Sends wake nobody unless one is waited for. A failed one still does, as it flushes the receives. */
bool hp_queues_have_sent(struct hp_queues *queues, uint64_t count)
{
    if (queues->acknowledged < count)
        collect_sends(queues);
    if (queues->acknowledged < count) {
        ibv_req_notify_cq(queues->sends, 0);
        collect_sends(queues); /* One may have come just before the request. */
    }
    return queues->acknowledged >= count;
}

uint8_t *hp_queues_free_slot(struct hp_queues *queues)
{
    bool is_free =
        queues->posted < HP_SEND_SLOTS || hp_queues_have_sent(queues, queues->posted - HP_SEND_SLOTS + 1);

    return is_free && queues->error.code == HP__CODE__NONE ? next_send_slot(queues) : NULL;
}

static void post(struct hp_queues *queues, enum ibv_wr_opcode operation, size_t length)
{
    size_t at = queues->batched++;

    queues->pieces[at] =
        (struct ibv_sge){ (uintptr_t)next_send_slot(queues), (uint32_t)length, queues->region->lkey };
    queues->batch[at] =
        (struct ibv_send_wr){ .sg_list = &queues->pieces[at], .num_sge = length > 0, .opcode = operation };
    if (at > 0)
        queues->batch[at - 1].next = &queues->batch[at];
    queues->posted++;
}

void hp_queues_flush(struct hp_queues *queues)
{
    struct ibv_send_wr *refused;

    if (queues->batched > 0)
        check_post(queues, ibv_post_send(queues->id->qp, queues->batch, &refused));
    queues->batched = 0;
}

void hp_queues_send(struct hp_queues *queues, size_t length)
{
    post(queues, IBV_WR_SEND, length);
}

void hp_queues_probe(struct hp_queues *queues)
{
    post(queues, IBV_WR_RDMA_WRITE, 0); /* An empty write needs no key. */
}

void hp_queues_woken(struct hp_queues *queues)
{
    struct ibv_cq *queue;
    void *context;

    if (ibv_get_cq_event(queues->channel, &queue, &context) < 0)
        return;
    ibv_ack_cq_events(queue, 1);
    if (queue == queues->receives)
        ibv_req_notify_cq(queue, 0);
}

const uint8_t *hp_queues_receive(struct hp_queues *queues, size_t *length)
{
    struct ibv_wc completion;

    if (ibv_poll_cq(queues->receives, 1, &completion) != 1)
        return NULL;
    if (completion.status != IBV_WC_SUCCESS)
        collect_sends(queues); /* The first cause may be there. */
    *length = completion.byte_len;
    return check_completion(queues, &completion) ? slot_at(queues, completion.wr_id) : NULL;
}

void hp_queues_give_back(struct hp_queues *queues, const uint8_t *slot)
{
    struct ibv_sge piece = { (uintptr_t)slot, HP_SLOT_SIZE, queues->region->lkey };
    struct ibv_recv_wr request = {
        .wr_id = (size_t)(slot - queues->memory) / HP_SLOT_SIZE,
        .sg_list = &piece,
        .num_sge = 1,
    };
    struct ibv_recv_wr *refused;

    check_post(queues, ibv_post_recv(queues->id->qp, &request, &refused));
}
