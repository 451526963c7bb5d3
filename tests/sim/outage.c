/* One long fault under a job. The random schedules check that nothing ends without evidence; these check that
 * what has evidence does end, and in time. */
#include "tests/sim/fault.h"
#include "tests/sim/schedule.h"
#include "tests/sim/workload.h"

#define FAULT_AT (20 * HP_SECOND)
#define OUTAGE_LASTS (900 * HP_SECOND)
#define REPORTED_WITHIN (50 * HP_SECOND) /* Of its limit. Under lost-after, that includes kill-grace. */
#define ENDED_WITHIN (5 * HP_SECOND)
#define FOUND_AGAIN_WITHIN (180 * HP_SECOND)

static const struct call *call;
static const struct fault *fault;

void outage_plan(void)
{
    size_t targets = world.host_count - 1;
    bool kills_origin = one_in(3);

    world.busy_percent = 0;
    call = call_add((struct plan){
        .from = world.hosts,
        .first = 1,
        .count = targets,
        .duration = FAULT_AT + OUTAGE_LASTS + 2 * FOUND_AGAIN_WITHIN,
        .pace = 5 * HP_SECOND,
        .lengths = { 2500 },
    });
    fault = fault_add((struct fault){
        .kind = kills_origin ? KILL : ISOLATE,
        .host = &world.hosts[kills_origin ? 0 : random_below(world.host_count)],
        .at = FAULT_AT + random_time(0, HP_SECOND),
        .length = kills_origin ? 0 : OUTAGE_LASTS,
    });
}

static void judge_isolated(const struct trial *victim)
{
    hp_time limit = world.lost_after > 0 ? world.lost_after : world.isolated_after;
    hp_time reported_after = victim->reported_at - fault->at;

    if (reported_after < limit - HP_SECOND || reported_after > limit + REPORTED_WITHIN)
        trial_violation(victim, "it was reported after %g s", hp_seconds(reported_after));
    if (!victim->stopped || victim->stopped_at > fault->at + fault->length + FOUND_AGAIN_WITHIN)
        trial_violation(victim, "it was not ended when its host returned");
}

void outage_judge(void)
{
    bool has_evidence = world.lost_after > 0 || call->plan.count > 1;

    for (const struct trial *trial = call->trials; trial < call->trials + call->plan.count; trial++) {
        if (fault->kind == KILL && (!trial->stopped || trial->stopped_at > fault->at + ENDED_WITHIN))
            trial_violation(trial, "it outlived its killed origin");
        if (fault->kind == ISOLATE && trial->host == fault->host && has_evidence)
            judge_isolated(trial);
    }
}
