/* When a command may fail. Only what befalls its own host, its caller's, or the way between the two counts:
 * no fault of a relay is an excuse. Nor is an outage, unless the user has set lost-after, or it isolates the
 * host from the rest of its job, or it would have ended ssh too. */
#include "protocol/settings.h"
#include "tests/sim/fault.h"
#include "tests/sim/workload.h"

#define ANY_KIND(a, b) (1U << (a) | 1U << (b))
#define KIND(kind) ANY_KIND(kind, kind)
#define CUTS (ANY_KIND(ISOLATE, PART_PAIR) | KIND(CUT_ETHERNET)) /* Nothing needs the fabric. */
#define LINK_BREAKERS \
    (CUTS | KIND(CUT_FABRIC) | ANY_KIND(KILL, FORCE_OUT) | ANY_KIND(RESET_LINKS, DROP_SESSIONS))

/* Retransmissions back off, so an outage is felt for up to twice its length. That halves each limit. */
#define CONNECT_TIMEOUT (15 * HP_SECOND)
#define START_TIMEOUT (120 * HP_SECOND)
#define NEWS_TRAVELS_WITHIN (HP_SECOND / 10)

static bool is_felt(const struct fault *fault, unsigned kinds, hp_time from, hp_time until)
{
    return (kinds & KIND(fault->kind)) && fault->at <= until && from <= fault->at + 2 * fault->length;
}

/* How long faults of these kinds have hindered two hosts, or any if `a` is NULL, counting those felt since
 * then. */
static hp_time hindrance(unsigned kinds, const struct host *a, const struct host *b, hp_time since)
{
    hp_time sum = 0;

    HP_EACH (struct fault, fault, &faults, entry) {
        bool is_cut = CUTS & KIND(fault->kind);
        bool concerns =
            !a || (is_cut ? fault_lies_between(fault, a, b) : fault_hits(fault, a) || fault_hits(fault, b));
        if (concerns && is_felt(fault, kinds, since, now()))
            sum += HP_MIN(fault->length, now() - fault->at);
    }
    return sum;
}

bool any_agent_was_frozen(hp_time since)
{
    return hindrance(KIND(FREEZE), NULL, NULL, since) > 0;
}

bool link_may_have_broken(hp_time since)
{
    HP_EACH (struct fault, fault, &faults, entry)
        if (is_felt(fault, LINK_BREAKERS, since, now()))
            return true;
    return false;
}

bool agent_was_ended(const struct host *host, hp_time since)
{
    HP_EACH (struct fault, fault, &faults, entry)
        if (fault_hits(fault, host) && is_felt(fault, ANY_KIND(KILL, FORCE_OUT), since, now()))
            return true;
    return false;
}

/* Where hosts cannot log in to each other, a nested call needs an introduction and an open port. */
static bool has_no_way_in(const struct trial *trial)
{
    const struct host *from = trial->call->plan.from, *to = trial->host;

    return world.only_first_logs_in && from->index > 0 && from != to &&
           (!from->shares_home || !to->shares_home || to->index == 0 || to->firewall != OPEN_PORTS);
}

/* A broken link's successor needs the origin's agent; and the target's too, if only ssh reaches it. */
static hp_time time_cut_off(const struct host *origin, const struct host *target, hp_time since)
{
    const struct host *also_needed = target->firewall == OPEN_PORTS ? origin : target;
    hp_time frozen = link_may_have_broken(since) ? hindrance(KIND(FREEZE), origin, also_needed, since) : 0;

    return hindrance(CUTS, origin, target, since) + frozen;
}

hp_time time_for_news(hp_time since)
{
    return NEWS_TRAVELS_WITHIN +
           2 * hindrance(CUTS | KIND(CUT_FABRIC) | ANY_KIND(FREEZE, DELAY), NULL, NULL, since);
}

hp_time silence_limit(void)
{
    return world.lost_after > 0 ? world.lost_after : HP_SSH_GIVES_UP_AFTER;
}

static bool is_cut_off_for_too_long(const struct host *origin, const struct host *target, hp_time since)
{
    /* Retransmissions back off to two minutes at most. */
    return time_cut_off(origin, target, since) >=
           HP_MAX(silence_limit() / 2, silence_limit() - 600 * HP_SECOND);
}

bool was_cut_off_for_too_long(const struct trial *trial)
{
    const struct plan *plan = &trial->call->plan;

    return agent_was_ended(plan->from, plan->at) ||
           is_cut_off_for_too_long(plan->from, trial->host, plan->at) ||
           (trial->reported_at > 0 && link_may_have_broken(plan->at));
}

static bool has_no_network(const struct host *host, hp_time at)
{
    HP_EACH (struct fault, fault, &faults, entry)
        if (fault->kind == ISOLATE && fault_hits(fault, host) && fault->at <= at &&
            at < fault->at + fault->length)
            return true;
    return false;
}

/* Neither the caller's host nor another of the job could reach it, though those two had a network. */
static bool was_isolated_at(const struct trial *trial, hp_time at)
{
    const struct call *call = trial->call;
    const struct host *origin = call->plan.from, *target = trial->host;

    for (const struct trial *other = call->trials; other < call->trials + call->plan.count; other++)
        if (other->host != origin && !has_no_network(origin, at) && !has_no_network(other->host, at) &&
            fault_parted(other->host, target, false, at))
            return true;
    return false;
}

/* Witnesses look every few seconds, so they can miss a short gap. */
static bool was_isolated(const struct trial *trial)
{
    hp_time isolated_for = 0;

    for (hp_time at = now() - world.isolated_after; at < now(); at += HP_SECOND)
        isolated_for += was_isolated_at(trial, at) ? HP_SECOND : 0;
    return world.lost_after == 0 && isolated_for >= world.isolated_after / 2;
}

static bool is_excused(const struct trial *trial, const struct host *origin, Hp__Outcome outcome)
{
    const struct host *target = trial->host;
    hp_time since = trial->call->plan.at;
    hp_time cut = time_cut_off(origin, target, since);

    /* A start may be sent to an agent whose end is not yet known. */
    if (agent_was_ended(target, since - time_for_news(since)) || agent_was_ended(origin, since) ||
        is_cut_off_for_too_long(origin, target, since))
        return true;
    return outcome != HP__OUTCOME__STARTED &&
           (cut >= CONNECT_TIMEOUT / 2 - HP_SECOND / 2 ||
            hindrance(KIND(FREEZE), origin, target, since) >= START_TIMEOUT / 2);
}

bool failure_is_excused(const struct trial *trial, const Hp__Result *result)
{
    const struct call *call = trial->call;

    if (has_no_way_in(trial) || (result->failure->code == HP__CODE__LOST && was_isolated(trial)) ||
        is_excused(trial, call->plan.from, result->outcome))
        return true;
    /* An introduction rests on the origin of the parent command. */
    const struct host *introducer =
        call->parent && world.only_first_logs_in ? call->parent->call->plan.from : NULL;
    return introducer && (is_excused(trial, introducer, result->outcome) ||
                          is_excused(call->parent, introducer, result->outcome));
}
