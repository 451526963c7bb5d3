/* Gets a member a link, at its start and after a fault, and later a better one.
 *
 * The ways, cheapest first: dial its ports, from its place or another parent; open the channel of its SSH
 * session; log in again. A link that has opened carries nothing until the member answers a Join on it. */
#include "protocol/origin/private.h"

#define TCP_HEAD_START (50 * HP_MILLISECOND)
#define WELCOME_WITHIN (5 * HP_SECOND)
#define STALL_TESTED_AFTER (2 * HP_SECOND)
#define REFUSAL_IS_FORGIVEN_IN (10 * HP_SECOND) /* Quicker ones add up, until sshd shuts this host out. */
#define MOVE_PERIOD (100 * HP_MILLISECOND)
enum { MOVES_PER_PERIOD = 200 };

static hp_time now(const struct hp_member *member)
{
    return hp_now(member->origin);
}

static bool is_usable(const struct hp_leg *leg)
{
    return leg->holder->reachable && leg->health != HP__REPORT__HEALTH__SILENT &&
           !hp_reach_passes(leg->holder, leg->member);
}

static void send_join(struct hp_member *member)
{
    Hp__Join join = HP__JOIN__INIT;

    join.seat = member->seat;
    join.epoch = member->epoch;
    join.resume = member->welcomed;
    join.origin = member->origin->node->incarnation;
    join.direct = hp_is_root(member->joining->holder);
    member->join_sent_at = now(member);
    hp_leg_tell_far_end(member->joining, HP_MESSAGE(JOIN, join, &join));
}

void hp_heal_repeat(struct hp_leg *leg)
{
    leg->may_be_missed = leg->state == HP__REPORT__STATE__OPENING;
    if (leg->member && leg == leg->member->joining)
        send_join(leg->member);
    else if (hp_leg_is_session(leg) && leg->state == HP__REPORT__STATE__OPENING)
        hp_member_tell(leg->holder, leg->id, HP_BARE(OPEN_CHANNEL, open_channel));
}

void hp_heal_welcomed(struct hp_member *member, const Hp__Welcome *welcome)
{
    struct hp_leg *leg = member->joining;

    member->joining = NULL;
    if (welcome->forgotten) {
        hp_fail(&member->gone, HP__CODE__DEAD, "it had given up on this host");
        member->doubted = true;
        hp_reach_assess(member, false);
        return;
    }
    if (hp_leg_is_session(leg))
        hp_member_note(member, HP_TOPIC(LINKS, 1), "linked to %s over the ssh channel", leg->holder->host);
    else
        hp_member_note(member, HP_TOPIC(LINKS, 1), "linked to %s over %s, at %s", leg->holder->host,
                       hp_transport_name(leg->transport), member->ways[leg->transport].proven_address);
    hp_way_taken(member, leg->transport);
    if (member->uplink)
        hp_timer_soon(&member->uplink->holder->timer);
    member->origin->budding -= !member->welcomed;
    member->welcomed = true;
    member->doubted = member->refused = false;
    member->uplink = leg;
    member->clock_echo = welcome->clock;
    member->clock_heard = member->origin->node->clock;
    hp_reach_assess(member, true);
    if (hp_leg_is_dial(leg))
        member->ways[leg->transport].dial = NULL;
    /* Only now: a link that we close while the member still uses it would tell it that we are dead. */
    HP_EACH (struct hp_leg, old, &member->legs, in_member)
        if (!hp_leg_is_session(old) && old != leg && !hp_leg_is_dial(old))
            hp_leg_drop(old);
}

void hp_heal_login_failed(struct hp_member *member, const struct hp_error *error)
{
    if (error->code == HP__CODE__DENIED)
        member->login_at = HP_MAX(member->login_at, now(member) + REFUSAL_IS_FORGIVEN_IN);
    /* An agent that answers is alive, wherever the login has led. */
    if ((error->code == HP__CODE__DEAD && !member->reachable) || member->refused || !member->welcomed)
        hp_fail(&member->gone, member->welcomed ? HP__CODE__DEAD : error->code, "%s", error->why);
    else if (!member->reachable)
        HP_EACH (struct hp_run, run, &member->runs, in_member)
            if (run->state == HP_RUN_WAITING)
                hp_run_fail(run, error);
    hp_timer_soon(&member->timer);
}

static void give_up_hopeless_join(struct hp_member *member)
{
    struct hp_leg *joining = member->joining;

    if (joining &&
        (!is_usable(joining) || (joining->health == HP__REPORT__HEALTH__WELL &&
                                 hp_timer_reached(&member->timer, member->join_sent_at + WELCOME_WITHIN)))) {
        member->joining = NULL;
        member->doubted = true;
        if (hp_leg_is_dial(joining)) /* It stays open, as the member may have moved to it. */
            member->ways[joining->transport].dial = NULL;
        hp_reach_assess(member, false);
    }
}

static void give_up_hopeless_dial(struct hp_member *member, struct hp_leg *dial)
{
    if (!dial || dial == member->joining)
        return;
    bool unproven =
        dial->state == HP__REPORT__STATE__OPENING && !member->ways[dial->transport].proven_address;
    if (!is_usable(dial) ||
        (unproven &&
         hp_timer_reached(&member->timer, dial->made_at + member->caller->settings.connect_timeout))) {
        struct hp_error silence = { 0 };
        hp_fail(&silence, HP__CODE__CONNECT, "%s gets no answer", dial->holder->host);
        if (dial->transport == HP_TCP)
            hp_member_note(member, HP_TOPIC(LINKS, 1), "no TCP link from %s: no answer", dial->holder->host);
        hp_way_failed(member, dial->transport, dial->holder, &silence);
        hp_leg_drop(dial);
    }
}

/* Two members that moved below each other at the same time would cut both off. */
static bool is_settled(const struct hp_member *holder)
{
    for (; holder->uplink; holder = holder->uplink->holder)
        if (holder->joining)
            return false;
    return true;
}

/* How much is to be said for moving to a link; 0 for nothing. One that has just opened is known to work. */
static unsigned promise_of(struct hp_member *member, const struct hp_leg *leg)
{
    bool is_new = leg != member->uplink || member->doubted;

    if (leg->state != HP__REPORT__STATE__OPEN || !is_new || !is_usable(leg) ||
        !hp_way_is_wanted(member, leg->transport))
        return 0;
    if (hp_leg_is_dial(leg))
        return 1U + member->merit[leg->transport];
    return !member->reachable || (hp_leg_is_session(leg) && leg->health == HP__REPORT__HEALTH__WELL);
}

static struct hp_leg *best_open_link(struct hp_member *member)
{
    struct hp_leg *best = NULL;
    unsigned most = 1;

    HP_EACH (struct hp_leg, leg, &member->legs, in_member) {
        unsigned promise = promise_of(member, leg);
        if (promise >= most) {
            most = promise;
            best = leg;
        }
    }
    return best;
}

static void join(struct hp_member *member, struct hp_leg *leg)
{
    if (!is_settled(leg->holder)) {
        hp_timer_by(&member->timer, now(member) + 10 * HP_MILLISECOND);
        return;
    }
    hp_member_sync(leg->holder);
    member->joining = leg;
    member->epoch++;
    send_join(member);
    hp_timer_by(&member->timer, now(member) + WELCOME_WITHIN);
}

static struct hp_member *next_parent(struct hp_member *member, const struct hp_way *way)
{
    struct hp_member *root = &member->origin->root;
    unsigned turn = way->failures % 3;

    if (turn == 0 || (member->reachable && !hp_leg_is_session(member->uplink)))
        return member->place;
    if (turn == 1 && member->place != root)
        return root;
    struct hp_member *detour = member->welcomed && !member->reachable ? hp_place_find_detour(member) : NULL;
    return detour ? detour : root;
}

/* When a relay high in the tree fails, the moves are spread out. */
static bool may_move(struct hp_member *member)
{
    struct hp_origin *origin = member->origin;

    if (now(member) >= origin->move_period_end) {
        origin->move_period_end = now(member) + MOVE_PERIOD;
        origin->moves = 0;
    }
    return origin->moves++ < MOVES_PER_PERIOD || hp_timer_reached(&member->timer, origin->move_period_end);
}

static void dial(struct hp_member *member, enum hp_transport transport)
{
    struct hp_way *way = &member->ways[transport];
    Hp__Contact contact = *member->contact;
    Hp__Dial order = HP__DIAL__INIT;

    contact.addresses = hp_way_addresses(member, transport, &contact.n_addresses);
    if (way->dial || contact.n_addresses == 0 || !hp_timer_reached(&member->timer, way->dial_at))
        return;
    struct hp_member *parent = next_parent(member, way);
    if (!parent->reachable || (member->welcomed && !may_move(member)))
        return;
    order.contact = &contact;
    order.rdma = transport == HP_RDMA;
    order.proven = order.rdma ? NULL : way->proven_address;
    way->dial = hp_leg_new(parent, HP_MESSAGE(DIAL, dial, &order));
    hp_leg_lead_to(way->dial, member);
    hp_timer_by(&member->timer, now(member) + member->caller->settings.connect_timeout);
}

static void log_in_again(struct hp_member *member)
{
    bool needed = member->runs.count > 0 || (!member->reachable && member->held.count > 0) ||
                  hp_member_may_have_missed_stop(member);

    if (member->login || !needed || !hp_timer_reached(&member->timer, member->login_at))
        return;
    member->login_at =
        now(member) + (HP_SECOND << HP_MIN(member->login_failures, member->reachable ? 12U : 4U));
    member->login_failures++;
    member->login = hp_login_new(member->origin, NULL, member);
}

static void open_channel(struct hp_leg *session)
{
    if (session && session->state == HP__REPORT__STATE__ANSWERED && !session->member->tcp_only) {
        session->state = HP__REPORT__STATE__OPENING;
        hp_heal_repeat(session);
    }
}

static bool prefers_ssh(const struct hp_member *member)
{
    return member->merit[HP_SSH] > member->merit[HP_TCP];
}

static void fall_back_on_ssh(struct hp_member *member)
{
    const struct hp_way *tcp = &member->ways[HP_TCP];
    struct hp_leg *session = member->session;
    bool tcp_never_worked = member->welcomed && !tcp->proven_address;
    bool tcp_failed = tcp_never_worked || tcp->failures > 0 || !hp_way_exists(member, HP_TCP);

    if (!session || !is_usable(session)) {
        if (tcp_failed && !(member->stalled && member->own_fault))
            log_in_again(member);
    } else if (member->merit[HP_SSH] == 0) {
        if (member->welcomed && !hp_way_exists(member, HP_TCP) && !hp_way_exists(member, HP_RDMA))
            log_in_again(member); /* To learn its new ports. */
    } else if (tcp_failed || prefers_ssh(member) ||
               hp_timer_reached(&member->timer, member->act_at + TCP_HEAD_START)) {
        open_channel(session);
    }
}

/* Without an SSH channel, nothing says that a first link will ever open. */
static void give_up_on_first_link(struct hp_member *member)
{
    bool is_restricted = member->merit[HP_SSH] == 0 || member->merit[HP_TCP] == 0;

    if (member->welcomed || !(is_restricted || member->tcp_only))
        return;
    bool out_of_time =
        hp_timer_reached(&member->timer, member->made_at + member->caller->settings.connect_timeout);
    if (is_restricted)
        hp_ways_are_shut(member, out_of_time, &member->gone);
    else if (out_of_time)
        hp_fail(&member->gone, HP__CODE__LINK, "Slurm started its agent, but its port cannot be reached");
    if (member->gone.code != HP__CODE__NONE)
        hp_timer_soon(&member->timer);
}

static void seek_links(struct hp_member *member)
{
    hp_way_ask_for_rdma_ports(member);
    for (enum hp_transport transport = HP_RDMA; transport < HP_SSH; transport++) {
        if (hp_way_is_wanted(member, transport))
            dial(member, transport);
        else if (member->ways[transport].dial)
            hp_leg_drop(member->ways[transport].dial);
    }
    if (!member->reachable) {
        fall_back_on_ssh(member);
        give_up_on_first_link(member);
    } else if (hp_way_is_wanted(member, HP_SSH)) {
        open_channel(member->session);
    }
}

/* A stalled agent would not answer on another link either. But after a long cut its kernel may answer, and
 * yet wait for minutes before it sends its own lost packets again. A new connection tells the two apart. */
static void test_stall(struct hp_member *member)
{
    if (member->uplink->transport != HP_TCP ||
        !hp_timer_reached(&member->timer, member->act_at + STALL_TESTED_AFTER))
        return;
    struct hp_leg *open = best_open_link(member);
    hp_place_check(member);
    if (open && hp_leg_is_dial(open))
        join(member, open);
    else if (hp_way_is_wanted(member, HP_TCP))
        dial(member, HP_TCP);
}

/* If we are killed, a child of ours learns of it from our kernel or from our watchdog. The first speaks only
 * over TCP, and the second only in a session that we hold ourselves. */
static bool lacks_session(const struct hp_member *member)
{
    const struct hp_leg *uplink = member->uplink;

    return !member->session || (uplink->transport == HP_RDMA && hp_is_root(uplink->holder) &&
                                !hp_is_root(member->session->holder));
}

void hp_heal(struct hp_member *member)
{
    give_up_hopeless_join(member);
    give_up_hopeless_dial(member, member->ways[HP_RDMA].dial);
    give_up_hopeless_dial(member, member->ways[HP_TCP].dial);
    if (member->joining || (!member->reachable && !hp_timer_reached(&member->timer, member->act_at)))
        return;
    if (member->own_fault && member->uplink && !member->doubted &&
        member->uplink->health == HP__REPORT__HEALTH__STALLED) {
        test_stall(member);
        return;
    }
    hp_place_check(member);

    struct hp_leg *open = best_open_link(member);
    if (open)
        join(member, open);
    else
        seek_links(member);
    if (member->reachable && lacks_session(member) && !member->introduced && !member->retire_asked)
        log_in_again(member);
}
