/* The shape of the tree: below whom each member should hang, and who can be trusted with children. */
#include "protocol/origin/private.h"

/* A member that has only just answered is given children, who wait this long for it to join. */
#define JOINS_WITHIN (3 * HP_SECOND)

static bool may_relay(const struct hp_member *member)
{
    return (member->shares_home || member->named_relay) &&
           (hp_is_root(member) || !hp_member_is_draining(member));
}

static bool is_fit(const struct hp_member *relay)
{
    bool joining = !relay->welcomed && hp_now(relay->origin) - relay->made_at < JOINS_WITHIN;

    return may_relay(relay) && (relay->reachable || joining) && relay->depth < HP_RELAY_LEVELS;
}

static bool has_room(const struct hp_member *relay)
{
    return relay->placed.count + relay->promised < relay->origin->fanout;
}

/* A relay is lent its children's secrets. One that is trusted only by name must gain no hold on our home. */
static bool may_hold(const struct hp_member *relay, const struct hp_member *member)
{
    for (const struct hp_member *above = relay; above; above = above->place)
        if (above == member)
            return false;
    return (relay->shares_home || !member->shares_home) && !hp_reach_passes(relay, member);
}

void hp_place_offer(struct hp_member *relay)
{
    size_t depth = 0;

    for (const struct hp_member *above = relay->place; above; above = above->place)
        depth++;
    struct hp_list *level = &relay->origin->open_places[HP_MIN(depth, HP_RELAY_LEVELS - 1)];
    if (!hp_is_root(relay) && relay->in_open_places.list != level && is_fit(relay) && has_room(relay))
        hp_list_append(level, &relay->in_open_places, relay);
}

static void set_fanout(struct hp_origin *origin, uint32_t fanout)
{
    bool wider = fanout > origin->fanout;

    origin->fanout = fanout;
    if (wider)
        HP_EACH (struct hp_member, member, &origin->members, entry)
            hp_place_offer(member);
}

/* The relay with room that is nearest the root, of those that `suits` accepts. */
static struct hp_member *find_open(struct hp_origin *origin, const struct hp_member *member,
                                   bool (*suits)(const struct hp_member *relay,
                                                 const struct hp_member *member))
{
    for (size_t depth = 0; depth < HP_RELAY_LEVELS; depth++) {
        HP_EACH (struct hp_member, relay, &origin->open_places[depth], in_open_places) {
            if (!is_fit(relay) || !has_room(relay))
                hp_list_remove(&relay->in_open_places);
            else if (suits(relay, member))
                return relay;
        }
    }
    return NULL;
}

void hp_place_set(struct hp_member *member, struct hp_member *place)
{
    struct hp_member *old = member->place;

    hp_list_remove(&member->in_place);
    member->place = place;
    member->placed_at_fanout = member->origin->fanout;
    if (place)
        hp_list_append(&place->placed, &member->in_place, member);
    if (place)
        hp_place_offer(member);
    if (old)
        hp_place_offer(old);
    hp_timer_soon(&member->timer);
}

static void assign(struct hp_member *member)
{
    struct hp_origin *origin = member->origin;

    hp_place_set(member, NULL);
    set_fanout(origin, member->caller->settings.fanout);
    struct hp_member *relay = has_room(&origin->root) ? NULL : find_open(origin, member, may_hold);
    hp_place_set(member, relay ? relay : &origin->root);
    hp_ways_try_afresh(member);
}

void hp_place_check(struct hp_member *member)
{
    if (!member->place || !is_fit(member->place) || !may_hold(member->place, member))
        assign(member);
    if (!member->place->welcomed)
        hp_timer_by(&member->timer, member->place->made_at + JOINS_WITHIN);
}

void hp_place_narrow(struct hp_member *member, uint32_t fanout)
{
    size_t elder_siblings = 0;

    if (!member->place || fanout >= member->placed_at_fanout)
        return;
    for (const struct hp_entry *at = member->in_place.previous; at && elder_siblings < fanout;
         at = at->previous)
        elder_siblings++;
    if (elder_siblings == fanout)
        assign(member);
}

static bool is_detour(const struct hp_member *relay, const struct hp_member *member)
{
    return relay->reachable && relay != member->place && may_hold(relay, member);
}

struct hp_member *hp_place_find_detour(struct hp_member *member)
{
    struct hp_member *relay = find_open(member->origin, member, is_detour);

    if (relay) /* Next time, another. */
        hp_list_append(relay->in_open_places.list, &relay->in_open_places, relay);
    return relay;
}

static bool is_delegate(const struct hp_member *relay, const struct hp_member *member)
{
    (void)member;
    return relay->reachable && relay->shares_home;
}

struct hp_member *hp_place_find_delegate(struct hp_origin *origin, uint32_t fanout)
{
    set_fanout(origin, fanout);
    return find_open(origin, NULL, is_delegate);
}
