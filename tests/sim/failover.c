/* The fabric or the Ethernet fails while every host writes steadily. The other must carry on, and the tree
 * must end up on RDMA again. */
#include "tests/sim/fault.h"
#include "tests/sim/network.h"
#include "tests/sim/schedule.h"
#include "tests/sim/workload.h"

#define FAULT_AT (12 * HP_SECOND)
#define FLOWS_AGAIN_WITHIN (5 * HP_SECOND)
#define MOVES_BACK_WITHIN (40 * HP_SECOND)

static const struct call *call;
static struct hp_timer inspections[2];

static bool is_dialled_by_rdma(const struct agent *agent)
{
    HP_EACH (struct socket, socket, &agent->sockets, entry)
        if (socket->connection->service == &rdma_service && socket == &socket->connection->far &&
            socket->link && !socket->peer->said)
            return true;
    return false;
}

static void inspect(void *item)
{
    (void)item;
    for (size_t i = 1; i < world.host_count; i++)
        if (!is_dialled_by_rdma(HP_FIRST(&world.hosts[i].agents)))
            violation("%s is not on RDMA", world.hosts[i].name);
}

void failover_plan(void)
{
    const struct fault *fault = fault_add((struct fault){
        .kind = one_in(2) ? CUT_FABRIC : CUT_ETHERNET,
        .host = one_in(3) ? NULL : &world.hosts[random_below(HP_MIN(world.host_count, 6))],
        .at = FAULT_AT + random_time(0, HP_SECOND),
        .length = random_time(1, 50) * HP_SECOND, /* At times longer than lost-after. */
    });
    const hp_time inspected_at[] = { FAULT_AT, fault->at + fault->length + MOVES_BACK_WITHIN };

    world.busy_percent = world.changed_percent = 0;
    for (size_t i = 0; i < world.host_count; i++)
        world.hosts[i].has_rdma = true;
    for (size_t i = 0; i < HP_COUNT(inspections); i++) {
        inspections[i] = timer_for(inspect, NULL);
        hp_timer_by(&inspections[i], inspected_at[i]);
    }
    call = call_add((struct plan){
        .from = world.hosts,
        .first = 1,
        .count = world.host_count - 1,
        .duration = inspected_at[1] + 5 * HP_SECOND,
        .pace = 200 * HP_MILLISECOND,
        .lengths = { 10000 },
    });
}

void failover_judge(void)
{
    for (const struct trial *trial = call->trials; trial < call->trials + call->plan.count; trial++) {
        if (trial->stopped || trial->received[HP_STDOUT] != trial->written[HP_STDOUT])
            trial_violation(trial, "it did not outlive the fault");
        if (trial->resumed_at > FAULT_AT + HP_SECOND + FLOWS_AGAIN_WITHIN)
            trial_violation(trial, "its output paused until %g s", hp_seconds(trial->resumed_at));
    }
}
