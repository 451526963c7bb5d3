/* One fault while every host writes steadily, to time how soon it is noticed and mended. */
#include "tests/sim/fault.h"
#include "tests/sim/schedule.h"
#include "tests/sim/workload.h"

#define DEATH_REPORTED_WITHIN (100 * HP_MILLISECOND)
#define SILENCE_NAMED_WITHIN (4 * HP_SECOND)
#define CHILDREN_RESUME_WITHIN HP_SECOND
#define ALL_GONE_BY (75 * HP_SECOND)

static const struct call *call;
static const struct fault *fault;

void drill_plan(void)
{
    static const enum fault_kind kinds[] = { KILL, FREEZE, ISOLATE };
    size_t targets = world.host_count - 1;

    world.busy_percent = 0;
    call = call_add((struct plan){
        .from = world.hosts,
        .first = 1,
        .count = targets,
        .duration = 25 * HP_SECOND,
        .pace = 200 * HP_MILLISECOND,
        .lengths = { 2500 },
    });
    fault = fault_add((struct fault){
        .kind = kinds[random_below(HP_COUNT(kinds))],
        .host = &world.hosts[1 + random_below(HP_MIN(targets, 32))], /* The first are likely to relay. */
        .at = random_time(12 * HP_SECOND, 13 * HP_SECOND),
        .length = 10 * HP_SECOND,
    });
}

static void measure(const struct trial *trial, const char *what, hp_time taken, hp_time limit, hp_time *worst)
{
    if (taken > limit)
        trial_violation(trial, "%s took %g s", what, hp_seconds(taken));
    *worst = HP_MAX(*worst, taken);
}

void drill_judge(struct figures *figures)
{
    const struct trial *victim = &call->trials[fault->host->index - 1];
    hp_time noticed_at = fault->kind == KILL ? victim->reported_at : victim->named_at;

    if (now() > ALL_GONE_BY)
        violation("the agents outstayed idle-timeout");
    if (noticed_at < fault->at)
        trial_violation(victim, "its fault was not noticed");
    if (fault->kind == KILL)
        measure(victim, "reporting its death", noticed_at - fault->at, DEATH_REPORTED_WITHIN,
                &figures->death_reported);
    else
        measure(victim, "naming it", noticed_at - fault->at, SILENCE_NAMED_WITHIN, &figures->silence_named);
    for (const struct trial *other = call->trials; other < call->trials + call->plan.count; other++) {
        if (other == victim)
            continue;
        if (other->named_at)
            trial_violation(other, "it was named for another host's fault");
        measure(other, "resuming its output", other->resumed_at - noticed_at, CHILDREN_RESUME_WITHIN,
                &figures->children_resumed);
    }
}
