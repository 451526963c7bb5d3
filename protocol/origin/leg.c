/* Keeps the origin's picture of each downlink in step with its holder's reports. */
#include <stdlib.h>

#include "protocol/origin/private.h"

#define SESSION_IS_SOUND_AFTER (60 * HP_SECOND)

struct hp_leg *hp_leg_new(struct hp_member *holder, const Hp__Message *order)
{
    struct hp_origin *origin = holder->origin;
    struct hp_leg *leg = hp_alloc(sizeof *leg);

    hp_member_sync(holder);
    do
        leg->id = ++origin->last_leg_id;
    while (leg->id == 0 || hp_index_find(&origin->leg_index, leg->id));
    leg->holder = holder;
    leg->transport = order->body_case == HP__MESSAGE__BODY_LOGIN ? HP_SSH
                     : order->dial->rdma                         ? HP_RDMA
                                                                 : HP_TCP;
    leg->state = hp_leg_is_session(leg) ? HP__REPORT__STATE__LOGGING_IN : HP__REPORT__STATE__OPENING;
    leg->made_at = hp_now(origin);
    origin->sessions_here += hp_leg_is_session(leg) && hp_is_root(holder);
    hp_index_add(&origin->leg_index, &leg->id);
    hp_list_append(&holder->held, &leg->in_holder, leg);
    hp_member_tell(holder, leg->id, order);
    return leg;
}

void hp_leg_lead_to(struct hp_leg *leg, struct hp_member *member)
{
    leg->member = member;
    hp_list_append(&member->legs, &leg->in_member, leg);
}

static void leave_member(struct hp_leg *leg, struct hp_member *member)
{
    hp_list_remove(&leg->in_member);
    if (hp_leg_is_dial(leg))
        member->ways[leg->transport].dial = NULL;
    if (member->own_session == leg) { /* PAM has closed its session, and may have dropped its tickets. */
        member->own_session = NULL;
        if (!member->dismissed && !hp_member_is_draining(member))
            hp_member_note(member, HP_TOPIC(TREE, 1), "leaving the tree: its login's session has ended");
        hp_member_drain(member);
    }
    if (member->session == leg)
        member->session = NULL;
    if (member->uplink == leg)
        member->uplink = NULL;
    if (member->joining == leg) {
        member->joining = NULL;
        member->doubted = true;
    }
    hp_reach_assess(member, false);
}

static void leg_free(struct hp_leg *leg)
{
    struct hp_origin *origin = leg->holder->origin;

    origin->sessions_here -= hp_leg_is_session(leg) && hp_is_root(leg->holder);
    hp_index_remove(&origin->leg_index, &leg->id);
    hp_list_remove(&leg->in_holder);
    hp_timer_soon(&leg->holder->timer);
    if (leg->member)
        leave_member(leg, leg->member);
    hp_message_free(leg->traffic);
    free(leg);
}

void hp_leg_drop(struct hp_leg *leg)
{
    hp_member_tell(leg->holder, leg->id, HP_BARE(DROP, drop));
    leg_free(leg);
}

static void explain_end(const struct hp_leg *leg, struct hp_member *member, const struct hp_error *error)
{
    if (leg->transport == HP_RDMA) {
        if (leg == member->uplink)
            hp_way_blame(member, HP_RDMA, leg->holder, error);
    } else if (leg == member->uplink || hp_leg_is_dial(leg) || leg == member->session) {
        hp_member_note(member, HP_TOPIC(LINKS, 1), "%s from %s %s: %s",
                       hp_leg_is_session(leg) ? "the ssh session" : "the TCP link", leg->holder->host,
                       leg->state == HP__REPORT__STATE__OPENING ? "did not open" : "ended", error->why);
    }
}

void hp_leg_closed(struct hp_leg *leg, const struct hp_error *error)
{
    struct hp_member *member = leg->member;

    if (leg->login)
        hp_login_failed(leg->login, error);
    if (member && leg == member->session && hp_now(member->origin) - leg->made_at >= SESSION_IS_SOUND_AFTER)
        member->login_failures = 0; /* sshd's ChannelTimeout ends one after another. */
    if (member && !member->dismissed)
        explain_end(leg, member, error);
    if (hp_leg_is_dial(leg) && !(leg->may_be_missed && error->code == HP__CODE__LINK)) {
        /* Another dialler may have met a firewall; but where nothing is at stake, we take its word. */
        bool credible =
            member->ways[HP_TCP].proven_by == leg->holder->incarnation ||
            (member->runs.count + member->held.count == 0 && !hp_member_may_have_missed_stop(member));
        credible &= !member->stalled; /* A kernel holds its link open, so it has not died. */
        /* An RDMA port goes with its device, so its refusal says nothing of the agent. */
        member->refused |=
            error->code == HP__CODE__REFUSED && credible && !member->reachable && leg->transport == HP_TCP;
        hp_way_failed(member, leg->transport, leg->holder, error);
    }
    leg_free(leg);
}

static hp_time quiet_since(const struct hp_origin *origin, const Hp__Report *report)
{
    return hp_now(origin) - HP_MIN(HP_MAX(report->quiet_for, 0), hp_now(origin));
}

static void take_end(struct hp_leg *leg, const Hp__Report *report)
{
    struct hp_member *member = leg->member;
    struct hp_error error = hp_error_unpack(report->failure);
    bool was_rdma_uplink = member && leg == member->uplink && leg->transport == HP_RDMA;

    hp_leg_closed(leg, &error);
    if (was_rdma_uplink) /* An adapter gives up before missing heartbeats tell when the silence began. */
        member->silent_since = HP_MIN(member->silent_since, quiet_since(member->origin, report));
}

static void update(struct hp_leg *leg, struct hp_member *member, const Hp__Report *report)
{
    bool opened = report->state == HP__REPORT__STATE__OPEN && leg->state != HP__REPORT__STATE__OPEN;

    if (opened && !hp_leg_is_session(leg)) {
        struct hp_way *way = &member->ways[leg->transport];
        free(way->proven_address);
        way->proven_address = hp_strdup(report->address);
        way->proven_by = leg->holder->incarnation;
        member->refused = false;
    }
    if (report->health == leg->health && !opened)
        return;
    if (opened)
        leg->state = report->state;
    leg->health = report->health;
    leg->quiet_since = quiet_since(member->origin, report);
    hp_reach_assess(member, false);
}

void hp_leg_receive(struct hp_leg *leg, const Hp__Message *message)
{
    const Hp__Report *report = message->body_case == HP__MESSAGE__BODY_REPORT ? message->report : NULL;

    if (report && report->state == HP__REPORT__STATE__CLOSED) {
        take_end(leg, report);
    } else if (report && leg->member) {
        update(leg, leg->member, report);
    } else if (leg->member && message->body_case == HP__MESSAGE__BODY_TRAFFIC) {
        hp_status_measured(leg, message->traffic);
    } else if (leg->login && message->body_case == HP__MESSAGE__BODY_ANSWER) {
        hp_login_answered(leg->login, message->answer);
    } else if (leg->login && message->body_case == HP__MESSAGE__BODY_EVENT) {
        hp_login_note(leg->login, message->event);
    }
}
