/* Which members can be reached, and what is known of those that cannot. */
#include "protocol/origin/private.h"

/* A member below a fault gives its parent this long to mend before it looks for another. */
#define PARENT_REDIALS_WITHIN (100 * HP_MILLISECOND)
#define PARENT_MOVES_WITHIN HP_SECOND

static bool is_stalled(const struct hp_member *member)
{
    const struct hp_leg *uplink = member->doubted ? NULL : member->uplink;

    if (uplink &&
        (uplink->holder->reachable ? uplink->health == HP__REPORT__HEALTH__STALLED : uplink->holder->stalled))
        return true;
    /* A connection that is accepted and then ignored proves something only at an address that has worked. */
    HP_EACH (struct hp_leg, leg, &member->legs, in_member)
        if (leg->holder->reachable && leg->health == HP__REPORT__HEALTH__STALLED &&
            (hp_leg_is_session(leg) || leg->state == HP__REPORT__STATE__OPEN ||
             member->ways[leg->transport].proven_address))
            return true;
    return false;
}

/* Since when the member has been silent, and when to look for another way to it. */
static void date_the_fault(struct hp_member *member)
{
    const struct hp_leg *uplink = member->uplink;
    hp_time since = hp_now(member->origin), act_at = since;

    if (!member->own_fault) {
        const struct hp_member *parent = uplink->holder;
        since = parent->silent_since;
        act_at = parent->act_at + (!parent->own_fault ? PARENT_MOVES_WITHIN
                                   : parent->uplink   ? 0
                                                      : PARENT_REDIALS_WITHIN);
    } else if (uplink && !member->doubted && uplink->health != HP__REPORT__HEALTH__WELL) {
        since = uplink->quiet_since;
        act_at = since + member->caller->settings.suspect_after;
    }
    member->silent_since = HP_MIN(member->silent_since, since);
    member->act_at = HP_MIN(member->act_at, act_at);
}

static void went_out_of_reach(struct hp_member *member)
{
    bool quiet = member->own_fault && member->uplink && !member->doubted;

    if (quiet)
        hp_member_note(member, HP_TOPIC(LINKS, 1), "has gone quiet");
    member->silent_since = member->act_at = HP_NEVER;
    member->cut_since = member->login_at = hp_now(member->origin);
    hp_ways_try_afresh(member);
    if (quiet) /* The way that has gone quiet counts as tried. */
        member->ways[member->uplink->transport == HP_RDMA ? HP_RDMA : HP_TCP].failures = 1;
    member->login_failures = 0;
}

static void wake_dependants(struct hp_member *member, bool path_changed)
{
    HP_EACH (struct hp_run, run, &member->runs, in_member)
        hp_timer_soon(&run->timer);
    HP_EACH (struct hp_member, placed, &member->placed, in_place)
        hp_timer_soon(&placed->timer);
    HP_EACH (struct hp_leg, leg, &member->held, in_holder) {
        if (leg->login)
            hp_login_wake(leg->login);
        else if (leg->member)
            hp_reach_assess(leg->member, path_changed && leg == leg->member->uplink);
    }
}

void hp_reach_assess(struct hp_member *member, bool path_changed)
{
    const struct hp_leg *uplink = member->doubted ? NULL : member->uplink;
    const struct hp_member before = *member;

    member->depth = uplink ? uplink->holder->depth + 1 : 0;
    bool parent_is_out = uplink && !uplink->holder->reachable;
    member->reachable = uplink && !parent_is_out && uplink->health == HP__REPORT__HEALTH__WELL &&
                        member->depth <= HP_MAX_DEPTH;
    member->own_fault = !member->reachable && !parent_is_out;
    member->stalled = !member->reachable && is_stalled(member);
    if (before.reachable && !member->reachable)
        went_out_of_reach(member);
    if (!member->reachable)
        date_the_fault(member);
    if (before.stalled && !member->stalled)
        member->cut_since = hp_now(member->origin);
    if (member->reachable && (!before.reachable || path_changed)) {
        member->sync_due = true;
        if (hp_member_may_have_missed_stop(&before)) /* The Sync repeats it. */
            member->abandoned_at = hp_now(member->origin);
        hp_place_offer(member);
        hp_timer_soon(&member->origin->timer);
    }
    if (path_changed) { /* A move above it may have cost it a try, or mean that the fabric is back. */
        member->ways[HP_RDMA].failures = 0;
        member->ways[HP_RDMA].dial_at = hp_now(member->origin);
    }
    hp_timer_soon(&member->timer);
    if (path_changed || before.reachable != member->reachable || before.stalled != member->stalled ||
        before.act_at != member->act_at || before.own_fault != member->own_fault)
        wake_dependants(member, path_changed);
}

bool hp_reach_passes(const struct hp_member *member, const struct hp_member *ancestor)
{
    while (member != ancestor && member->uplink)
        member = member->uplink->holder;
    return member == ancestor;
}

hp_time hp_reach_suspect_at(const struct hp_member *member, hp_time suspect_after)
{
    hp_time at = member->silent_since + suspect_after;

    /* Below another host's fault, it is named only if moving it has not helped. */
    return member->own_fault ? at : HP_MAX(at, member->act_at + HP_QUIET_AFTER);
}
