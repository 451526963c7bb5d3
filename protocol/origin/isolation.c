/* Tells a host that has crashed from a network that is down. A silent host is lost only once *witnesses*, the
 * job's other hosts that we do reach, have failed to reach it too for all of isolated-after. */
#include "protocol/origin/private.h"

#define PROBE_EVERY (HP_PROBE_LASTS + HP_SECOND)
#define SERIES_BREAKS_AFTER (6 * PROBE_EVERY)
#define LOOK_FOR_WITNESS_EVERY (3 * PROBE_EVERY)
#define REST_AFTER_AN_ANSWER (60 * HP_SECOND) /* sshd counts connections that do not log in. */
enum { WITNESSES_IN_TURN = 4 };

/* One that has never worked may lie behind a firewall. */
static const char *address_of(const struct hp_member *member)
{
    const char *proven = member->ways[HP_TCP].proven_address;

    return proven ? proven : member->contact->sshd;
}

/* A host whose own command has finished still belongs to the job. */
static bool may_witness(const struct hp_member *member, uint64_t job)
{
    if (!member->reachable || member->dismissed)
        return false;
    HP_EACH (struct hp_run, run, &member->runs, in_member)
        if (hp_call_job(run->call) == job)
            return true;
    return member->last_job == job;
}

/* The search begins at the silent member, which spreads the work when many are silent. */
static struct hp_member *choose_witness(const struct hp_run *run)
{
    const struct hp_list *members = &run->call->origin->members;
    const struct hp_entry *at = &run->member->entry;
    struct hp_member *found[WITNESSES_IN_TURN];
    size_t count = 0;

    for (size_t left = members->count; left > 0 && count < HP_COUNT(found); left--) {
        at = at->next ? at->next : members->first;
        if (may_witness(at->item, hp_call_job(run->call)))
            found[count++] = at->item;
    }
    return count > 0 ? found[run->isolation.probes % count] : NULL;
}

static bool is_in_question(const struct hp_run *run)
{
    const struct hp_member *member = run->member;

    return run->state == HP_RUN_STARTED && !member->reachable && !member->stalled &&
           hp_run_settings(run)->lost_after == 0 && *address_of(member);
}

void hp_isolation_watch(struct hp_run *run)
{
    struct hp_isolation *isolation = &run->isolation;
    hp_time now = hp_now(run->call->origin);
    Hp__Probe probe = HP__PROBE__INIT;

    if (!is_in_question(run)) {
        *isolation = (struct hp_isolation){ 0 };
        return;
    }
    hp_time suspect_at = hp_reach_suspect_at(run->member, hp_run_settings(run)->suspect_after);
    if (!hp_timer_reached(&run->timer, HP_MAX(suspect_at, isolation->ask_at)))
        return;
    struct hp_member *witness = choose_witness(run);
    isolation->ask_at = now + (witness ? PROBE_EVERY : LOOK_FOR_WITNESS_EVERY);
    hp_timer_by(&run->timer, isolation->ask_at);
    if (!witness)
        return;
    isolation->asked_at = now;
    isolation->witness = witness->incarnation;
    isolation->probes++;
    probe.incarnation = run->member->incarnation;
    probe.address = (char *)address_of(run->member);
    hp_member_tell(witness, run->id, HP_MESSAGE(PROBE, probe, &probe));
}

static void confirm(struct hp_run *run, const struct hp_member *witness)
{
    struct hp_isolation *isolation = &run->isolation;
    hp_time limit = hp_run_settings(run)->isolated_after;
    struct hp_error error = { 0 };

    if (isolation->confirmed_at == 0 || isolation->asked_at - isolation->confirmed_at > SERIES_BREAKS_AFTER) {
        hp_run_note(run, HP_TOPIC(TREE, 1), "%s cannot reach it either", witness->host);
        isolation->since = isolation->asked_at;
    }
    isolation->confirmed_at = isolation->asked_at;
    if (isolation->confirmed_at - isolation->since < limit)
        return;
    hp_fail(&error, HP__CODE__LOST,
            "for %g s neither this host nor others of the job, such as %s, could reach it", hp_seconds(limit),
            witness->host);
    hp_run_fail(run, &error);
}

void hp_isolation_take_result(const struct hp_member *witness, uint64_t id, const Hp__ProbeResult *result)
{
    const struct hp_member *member = hp_index_find(&witness->origin->member_index, result->incarnation);
    struct hp_run *run = member ? hp_index_find(&member->run_index, id) : NULL;

    if (!run || run->isolation.witness != witness->incarnation || !is_in_question(run))
        return;
    run->isolation.witness = 0;
    if (result->answers) {
        hp_run_note(run, HP_TOPIC(TREE, 2), "%s still reaches it", witness->host);
        run->isolation.confirmed_at = 0;
        run->isolation.ask_at = hp_now(witness->origin) + REST_AFTER_AN_ANSWER;
    } else {
        confirm(run, witness);
    }
}
