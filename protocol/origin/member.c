/* An agent in our tree, from the answer to its first login until it is dismissed, dead or lost. */
#include <stdlib.h>
#include <string.h>

#include "protocol/base/text.h"
#include "protocol/origin/private.h"

#define HANGS_UP_WITHIN (2 * HP_SECOND)

hp_time hp_member_lost_after(hp_time silence_limit, const struct hp_settings *settings)
{
    return silence_limit + settings->kill_grace + HP_BEAT_INTERVAL;
}

/* Its command then runs on until we reach it again, so we keep trying. */
bool hp_member_may_have_missed_stop(const struct hp_member *member)
{
    return !member->reachable && member->abandoned_at > 0 &&
           member->abandoned_at + HP_QUIET_AFTER >= member->silent_since;
}

bool hp_member_is_draining(const struct hp_member *member)
{
    return member->names.count == 0;
}

void hp_member_drain(struct hp_member *member)
{
    HP_EACH (struct hp_name, name, &member->names, in_member)
        hp_name_unbind(name);
}

void hp_member_expire(struct hp_member *member, hp_time before)
{
    HP_EACH (struct hp_name, name, &member->names, in_member)
        name->expired |= name->logged_in_at <= before;
}

static void set_shares_home(struct hp_member *member, bool shares_home)
{
    member->origin->home_relays -= member->shares_home;
    member->origin->home_relays += shares_home;
    member->shares_home = shares_home;
}

void hp_member_wake(struct hp_member *member)
{
    HP_EACH (struct hp_member, placed, &member->placed, in_place)
        hp_timer_soon(&placed->timer);
    HP_EACH (struct hp_run, run, &member->runs, in_member)
        hp_timer_soon(&run->timer);
    hp_timer_soon(&member->timer);
}

void hp_member_free(struct hp_member *member, const struct hp_error *why)
{
    struct hp_origin *origin = member->origin;

    if (!member->dismissed) {
        hp_member_note(member, HP_TOPIC(TREE, 1), "left the tree: %s", why->why);
        hp_index_remove(&origin->member_index, &member->incarnation);
    }
    hp_member_drain(member);
    HP_EACH (struct hp_run, run, &member->runs, in_member)
        hp_run_lose_member(run, why);
    hp_login_free(member->login);
    HP_EACH (struct hp_leg, leg, &member->legs, in_member)
        hp_leg_drop(leg);
    while (member->held.count > 0)
        hp_leg_closed(HP_FIRST(&member->held), &(struct hp_error){ HP__CODE__LINK, "its relay has gone" });
    HP_EACH (struct hp_member, placed, &member->placed, in_place)
        hp_place_set(placed, NULL);
    hp_place_set(member, NULL);
    set_shares_home(member, false);
    origin->budding -= !member->welcomed;
    hp_timer_soon(&origin->timer);

    hp_list_remove(&member->in_open_places);
    hp_list_remove(&member->in_unmeasured);
    hp_list_remove(&member->entry);
    hp_timer_cancel(&member->timer);
    hp_caller_set(&member->caller, NULL);
    hp_message_free(member->contact);
    hp_ways_free(member);
    free(member->host);
    free(member);
}

void hp_member_sync(struct hp_member *member)
{
    if (!member->sync_due || !member->reachable)
        return;
    struct known {
        Hp__Sync__Command command;
        uint64_t received[HP_OUTPUTS], consumed[HP_OUTPUTS];
    } *known = hp_alloc(member->runs.count * sizeof *known);
    Hp__Sync sync = HP__SYNC__INIT;

    sync.commands = hp_alloc(member->runs.count * sizeof(Hp__Sync__Command *));
    HP_EACH (struct hp_run, run, &member->runs, in_member) {
        hp_run_repeat(run);
        if (!hp_run_is_sent(run))
            continue;
        struct known *entry = &known[sync.n_commands];
        for (size_t i = 0; i < HP_OUTPUTS; i++) {
            entry->received[i] = run->outputs[i].received;
            entry->consumed[i] = run->outputs[i].consumed;
        }
        hp__sync__command__init(&entry->command);
        entry->command.id = run->id;
        entry->command.received = entry->received;
        entry->command.consumed = entry->consumed;
        entry->command.n_received = entry->command.n_consumed = HP_OUTPUTS;
        sync.commands[sync.n_commands++] = &entry->command;
    }
    sync.downlinks = hp_alloc(member->held.count * sizeof *sync.downlinks);
    HP_EACH (struct hp_leg, leg, &member->held, in_holder)
        sync.downlinks[sync.n_downlinks++] = (uint32_t)leg->id;
    sync.clock_echo = member->clock_echo;
    sync.clock_heard = member->clock_heard;
    sync.silence_limit = member->silence_limit;

    member->sync_due = false;
    hp_member_tell(member, 0, HP_MESSAGE(SYNC, sync, &sync));
    HP_EACH (struct hp_leg, leg, &member->held, in_holder)
        hp_heal_repeat(leg);
    hp_inquiry_repeat(member);
    free(sync.downlinks);
    free(sync.commands);
    free(known);
}

static void close_old_sessions(struct hp_member *member)
{
    HP_EACH (struct hp_leg, leg, &member->legs, in_member)
        if (member->reachable && hp_leg_is_session(leg) && leg != member->own_session &&
            leg != member->session && leg != member->uplink && leg != member->joining)
            hp_leg_drop(leg);
}

static bool may_get_more_commands(struct hp_member *member)
{
    bool origin_is_done = member->origin->node->retired && member->origin->calls.count == 0;

    return !hp_member_is_draining(member) && !origin_is_done &&
           !hp_timer_reached(&member->timer, member->used_at + member->caller->settings.idle_timeout);
}

/* The end of a login's session may take the user's Kerberos ticket or a command's shared memory with it. */
static bool holds_needed_session(const struct hp_leg *leg)
{
    return leg == leg->member->own_session &&
           (leg->member->runs.count > 0 || (!leg->holder->retired && may_get_more_commands(leg->member)));
}

/* A relay that we let go would tell its children that the tree is gone. */
static bool has_children(const struct hp_member *member)
{
    HP_EACH (struct hp_leg, leg, &member->held, in_holder)
        if (leg->login || leg == leg->member->uplink || leg == leg->member->joining || leg->member->doubted ||
            holds_needed_session(leg))
            return true;
    return false;
}

/* A link that has just been cut still looks well, and would lose both the stop and our goodbye. */
static bool awaits_stop(struct hp_member *member)
{
    return hp_member_may_have_missed_stop(member) ||
           (member->abandoned_at > 0 &&
            !hp_timer_reached(&member->timer, member->abandoned_at + 2 * HP_QUIET_AFTER));
}

static bool is_wanted(struct hp_member *member)
{
    if (member->runs.count > 0 || has_children(member))
        return true;
    return (!member->origin->node->forced && awaits_stop(member)) || may_get_more_commands(member);
}

static void dismiss(struct hp_member *member)
{
    hp_member_note(member, HP_TOPIC(TREE, 1), "dismissed");
    if (member->uplink) /* Even if it is stalled: it will read this when it wakes. */
        hp_leg_tell_far_end(member->uplink, HP_BARE(GOODBYE, goodbye));
    hp_index_remove(&member->origin->member_index, &member->incarnation);
    member->dismissed = true;
    member->dismissed_at = hp_now(member->origin);
    hp_member_drain(member);
}

static void judge(struct hp_member *member)
{
    const struct hp_settings *settings = &member->caller->settings;

    if (member->reachable)
        return;
    bool is_idle =
        member->runs.count == 0 && !has_children(member) && !hp_member_may_have_missed_stop(member);
    hp_time limit = is_idle ? HP_MIN(member->silence_limit, HP_IDLE_SILENCE_LIMIT) : member->silence_limit;
    if (member->refused && !member->uplink && !member->session)
        hp_fail(&member->gone, HP__CODE__DEAD, "its links have closed, and its port refuses");
    else if (!member->welcomed && hp_timer_reached(&member->timer, member->made_at + settings->start_timeout))
        hp_fail(&member->gone, HP__CODE__LINK, "its agent started, but no link to it opened");
    else if (member->welcomed && !member->stalled &&
             hp_timer_reached(&member->timer, member->cut_since + hp_member_lost_after(limit, settings)))
        hp_fail(&member->gone, HP__CODE__LOST, "cut off for more than %g s", hp_seconds(limit));
}

static void advance(void *item)
{
    struct hp_member *member = item;

    judge(member);
    if (member->own_session && !hp_is_root(member->own_session->holder) &&
        !holds_needed_session(member->own_session))
        hp_timer_soon(&member->own_session->holder->timer); /* It may have stayed only for us. */
    if (member->gone.code == HP__CODE__NONE && !member->dismissed && !is_wanted(member))
        dismiss(member);
    if (member->dismissed &&
        (!member->reachable || hp_timer_reached(&member->timer, member->dismissed_at + HANGS_UP_WITHIN)))
        hp_fail(&member->gone, HP__CODE__DEAD, "it has left");
    if (member->gone.code != HP__CODE__NONE) {
        struct hp_error why = member->gone;
        hp_member_free(member, &why);
    } else if (!member->dismissed) {
        hp_member_sync(member);
        hp_heal(member);
        close_old_sessions(member);
        hp_introductions_release(member);
    } else if (member->sync_due) { /* A move may have lost the goodbye. */
        member->sync_due = false;
        hp_leg_tell_far_end(member->uplink, HP_BARE(GOODBYE, goodbye));
    }
}

struct hp_member *hp_member_new(struct hp_origin *origin, const char *host, uint64_t incarnation)
{
    struct hp_member *member = hp_alloc(sizeof *member);

    member->incarnation = incarnation;
    member->origin = origin;
    member->timer = hp_origin_timer(origin, advance, member);
    member->host = hp_strdup(host);
    member->seat = origin->node->io.random(origin->node->io.context);
    member->made_at = member->used_at = member->silent_since = member->cut_since = member->act_at =
        hp_now(origin);
    member->own_fault = true;
    origin->budding++;
    hp_index_add(&origin->member_index, &member->incarnation);
    hp_list_append(&origin->members, &member->entry, member);
    return member;
}

void hp_member_use(struct hp_member *member, struct hp_caller *caller)
{
    if (hp_is_root(member))
        return;
    hp_time limit = hp_settings_silence_limit(&caller->settings);
    bool alone = member->runs.count <= 1 && member->held.count == 0;

    hp_caller_set(&member->caller, caller);
    member->silence_limit = alone ? limit : HP_MAX(member->silence_limit, limit);
    /* A relay that gave up sooner would cut off this member too. */
    for (struct hp_leg *leg = member->uplink; leg && !hp_is_root(leg->holder); leg = leg->holder->uplink) {
        if (leg->holder->silence_limit < limit) {
            leg->holder->silence_limit = limit;
            leg->holder->sync_due = true;
            hp_timer_soon(&leg->holder->timer);
        }
    }
    member->login_at = HP_MIN(member->login_at, hp_now(member->origin));
    hp_place_narrow(member, caller->settings.fanout);
    hp_timer_soon(&member->timer);
}

void hp_member_logged_in(struct hp_member *member, const Hp__Answer *answer, struct hp_leg *session)
{
    hp_message_free(member->contact);
    member->contact = hp_message_copy(answer->contact);
    set_shares_home(member, answer->shares_home);
    member->named_relay = hp_matches_any(member->caller->settings.relays, member->host);
    memcpy(member->merit, member->caller->settings.transport.merit, sizeof member->merit);
    member->tcp_only = answer->without_channel;
    if (session) {
        session->state = HP__REPORT__STATE__ANSWERED;
        hp_leg_lead_to(session, member);
        member->session = session;
    }
    member->refused = false;
    member->sync_due = true;
    member->ways[HP_TCP].dial_at = hp_now(member->origin);
    hp_place_check(member);
    hp_way_take_rdma_ports(member, member->contact->rdma);
    hp_place_offer(member);
    hp_member_wake(member);
}

void hp_member_leaving(struct hp_member *member, bool busy)
{
    if (hp_is_root(member))
        return;
    if (!member->retired)
        hp_member_note(member, HP_TOPIC(TREE, 1), "the agent has retired");
    member->retired = true;
    member->busy = busy;
    hp_member_drain(member);
    hp_member_wake(member);
}
