/* A witness's part in finding an isolated host: it tries that host's address, and tells the origin. */
#include <stdlib.h>

#include "protocol/seat/seat.h"

struct hp_probe {
    struct hp_seat *seat;
    struct hp_entry entry;
    struct hp_timer timer;
    uint64_t id, incarnation;
    void *attempt;
};

/* Returns whether it was answered. */
static bool probe_free(struct hp_probe *probe)
{
    bool answered = probe->seat->node->io.end_probe(probe->attempt);

    hp_list_remove(&probe->entry);
    hp_timer_cancel(&probe->timer);
    free(probe);
    return answered;
}

static void report(void *item)
{
    struct hp_probe *probe = item;
    struct hp_seat *seat = probe->seat;
    uint64_t id = probe->id;
    Hp__ProbeResult result = HP__PROBE_RESULT__INIT;

    result.incarnation = probe->incarnation;
    result.answers = probe_free(probe);
    hp_seat_tell(seat, id, HP_MESSAGE(PROBE_RESULT, probe_result, &result));
}

void hp_probe_start(struct hp_seat *seat, uint64_t id, const Hp__Probe *order)
{
    struct hp_node *node = seat->node;
    void *attempt = node->io.probe(node->io.context, order->address);

    if (!attempt) /* Our own trouble is no evidence, so we say nothing. */
        return;
    struct hp_probe *probe = hp_alloc(sizeof *probe);
    probe->seat = seat;
    probe->timer = (struct hp_timer){ .timers = &node->timers, .callback = report, .item = probe };
    probe->id = id;
    probe->incarnation = order->incarnation;
    probe->attempt = attempt;
    hp_list_append(&seat->probes, &probe->entry, probe);
    hp_timer_by(&probe->timer, node->timers.now + HP_PROBE_LASTS);
}

void hp_probes_cancel(struct hp_seat *seat)
{
    HP_EACH (struct hp_probe, probe, &seat->probes, entry)
        probe_free(probe);
}
