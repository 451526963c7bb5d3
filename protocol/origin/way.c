/* Which transports a member's link may use, which are worth a try now, and why the others are not. */
#include <stdlib.h>
#include <string.h>

#include "protocol/origin/private.h"

#define RDMA_WAITS_AT_FIRST (HP_SECOND / 2) /* Opening a device must not hold up the first commands. */
#define PORTS_TOLD_WITHIN (5 * HP_SECOND)
#define RDMA_SETTLES_IN (120 * HP_SECOND)
enum { PARENTS_TRIED = 3, RDMA_LONGEST_PAUSE = 5, TCP_LONGEST_PAUSE = 9 /* As powers of two, in seconds. */ };

static hp_time now(const struct hp_member *member)
{
    return hp_now(member->origin);
}

void hp_ways_try_afresh(struct hp_member *member)
{
    for (struct hp_way *way = member->ways; way < member->ways + HP_DIALLED_TRANSPORTS; way++) {
        way->failures = 0;
        way->dial_at = now(member);
    }
}

char **hp_way_addresses(const struct hp_member *member, enum hp_transport transport, size_t *count)
{
    bool is_rdma = transport == HP_RDMA;

    *count = member->merit[transport] == 0 ? 0
             : is_rdma                     ? member->rdma.addresses.count
                                           : member->contact->n_addresses;
    return is_rdma ? member->rdma.addresses.at : member->contact->addresses;
}

bool hp_way_exists(const struct hp_member *member, enum hp_transport transport)
{
    size_t count;

    hp_way_addresses(member, transport, &count);
    return count > 0;
}

bool hp_way_is_wanted(struct hp_member *member, enum hp_transport transport)
{
    const struct hp_leg *uplink = member->uplink;

    if (member->merit[transport] == 0 || !member->reachable)
        return member->merit[transport] > 0;
    bool is_better = member->merit[transport] > member->merit[uplink->transport];
    bool is_misplaced = transport != HP_SSH && !hp_leg_is_session(uplink) && uplink->holder != member->place;
    if (member->retired || member->retire_asked || !(is_better || is_misplaced))
        return false;
    return transport != HP_RDMA ||
           (member->rdma.ports_are_fresh && hp_timer_reached(&member->timer, member->rdma.not_before));
}

static unsigned tries_without_pause(const struct hp_member *member, enum hp_transport transport)
{
    return transport == HP_RDMA && member->reachable ? 1 : PARENTS_TRIED;
}

void hp_way_blame(struct hp_member *member, enum hp_transport transport, const struct hp_member *dialler,
                  const struct hp_error *error)
{
    struct hp_way *way = &member->ways[transport];
    char *trouble = dialler && error->code == HP__CODE__LOCAL
                        ? hp_format("on %s, which dials it, %s", dialler->host, error->why)
                        : hp_strdup(error->why);

    hp_make_printable(trouble);
    if (transport == HP_RDMA && (!way->trouble || strcmp(way->trouble, trouble) != 0))
        hp_member_note(member, HP_TOPIC(LINKS, 1), "not using RDMA: %s", trouble);
    free(way->trouble);
    way->trouble = trouble;
    way->unanswered = error->code == HP__CODE__CONNECT;
    if (transport != HP_RDMA)
        return;
    member->rdma.ports_are_fresh = false;
    if (error->code == HP__CODE__REFUSED) /* Its device has been replaced, and its ports with it. */
        hp_strings_free(&member->rdma.addresses);
}

/* Each of the parents is tried at once. Then a fault is worked at steadily, and a wish at leisure. */
void hp_way_failed(struct hp_member *member, enum hp_transport transport, const struct hp_member *dialler,
                   const struct hp_error *error)
{
    struct hp_way *way = &member->ways[transport];
    unsigned at_once = tries_without_pause(member, transport);
    unsigned longest = transport == HP_RDMA ? RDMA_LONGEST_PAUSE : TCP_LONGEST_PAUSE;

    hp_way_blame(member, transport, dialler, error);
    way->dial_at = now(member);
    if (++way->failures >= at_once)
        way->dial_at +=
            member->reachable ? HP_SECOND << HP_MIN(way->failures - at_once, longest) : HP_SECOND / 2;
}

/* Every move costs a resend, and every failure a pause. So a failing fabric is tried less often. */
void hp_way_taken(struct hp_member *member, enum hp_transport transport)
{
    struct hp_way *way = &member->ways[HP_RDMA];

    if (!member->welcomed)
        member->rdma.not_before = now(member) + RDMA_WAITS_AT_FIRST;
    if (transport != HP_RDMA)
        return;
    free(way->trouble);
    way->trouble = NULL;
    way->failures = 0;
    if (now(member) - member->rdma.not_before > RDMA_SETTLES_IN)
        member->rdma.moves = 0;
    member->rdma.not_before = now(member) + (HP_SECOND << HP_MIN(member->rdma.moves, RDMA_LONGEST_PAUSE));
    member->rdma.moves++;
}

/* A host that has no device is never asked. */
void hp_way_ask_for_rdma_ports(struct hp_member *member)
{
    struct hp_way *way = &member->ways[HP_RDMA];
    const Hp__Request *request = member->caller->request;
    Hp__Listen listen = HP__LISTEN__INIT;

    if (!member->contact->rdma || member->rdma.ports_are_fresh || member->merit[HP_RDMA] == 0 ||
        !member->reachable ||
        !hp_timer_reached(&member->timer, HP_MAX(way->dial_at, member->rdma.not_before)))
        return;
    listen.settings = request->settings;
    listen.n_settings = request->n_settings;
    hp_member_tell(member, 0, HP_MESSAGE(LISTEN, listen, &listen));
    way->dial_at = now(member) + PORTS_TOLD_WITHIN;
    hp_timer_by(&member->timer, way->dial_at);
}

/* Old addresses are kept while a port is down: they may be needed when there is no link to ask by. */
void hp_way_take_rdma_ports(struct hp_member *member, const Hp__RdmaPorts *ports)
{
    if (hp_is_root(member) || !ports)
        return;
    if (ports->n_addresses > 0) {
        hp_strings_free(&member->rdma.addresses);
        hp_strings_add_all(&member->rdma.addresses, ports->addresses, ports->n_addresses);
        member->rdma.ports_are_fresh = true;
        member->ways[HP_RDMA].dial_at = now(member);
    } else if (ports->failure) {
        struct hp_error error = hp_error_unpack(ports->failure);
        hp_way_failed(member, HP_RDMA, NULL, &error);
    }
    hp_timer_soon(&member->timer);
}

const char *hp_way_why_no_rdma(const struct hp_member *member)
{
    const uint8_t *merit = member->merit;

    if (hp_is_root(member) || (member->uplink && member->uplink->transport == HP_RDMA))
        return NULL;
    if (!member->contact->rdma)
        return HP_NO_RDMA_DEVICE;
    if (merit[HP_RDMA] == 0 || (member->uplink && merit[HP_RDMA] < merit[member->uplink->transport]))
        return "the transport setting asks for another";
    return member->ways[HP_RDMA].trouble;
}

/* Why there is no point in waiting for a transport, or NULL. */
static const char *why_shut(const struct hp_member *member, enum hp_transport transport, bool out_of_time)
{
    if (transport == HP_SSH)
        return member->tcp_only ? "Slurm started its agent, so there is no SSH channel" : NULL;
    const struct hp_way *way = &member->ways[transport];
    bool exists = hp_way_exists(member, transport);

    if (transport == HP_RDMA && !member->contact->rdma)
        return HP_NO_RDMA_DEVICE;
    if (transport == HP_TCP && !exists)
        return "it has no port open";
    if (out_of_time)
        return way->trouble ? way->trouble : "no answer";
    unsigned enough = exists ? tries_without_pause(member, transport) : 1;
    return way->failures >= enough && !way->unanswered ? way->trouble : NULL;
}

bool hp_ways_are_shut(const struct hp_member *member, bool out_of_time, struct hp_error *error)
{
    const char *reasons[HP_TRANSPORTS] = { 0 };
    struct hp_strings parts = { 0 };

    for (int i = HP_TRANSPORTS; i-- > 0;)
        if (member->merit[i] > 0 && !(reasons[i] = why_shut(member, (enum hp_transport)i, out_of_time)))
            return false;
    for (int i = 0; i < HP_TRANSPORTS; i++)
        if (reasons[i])
            hp_strings_take(&parts,
                            hp_format("over %s, %s", hp_transport_name((enum hp_transport)i), reasons[i]));
    char *text = hp_join(parts.at, parts.count, "; ");
    hp_fail(error, HP__CODE__TRANSPORT, "%s", text);
    free(text);
    hp_strings_free(&parts);
    return true;
}

void hp_ways_free(struct hp_member *member)
{
    for (struct hp_way *way = member->ways; way < member->ways + HP_DIALLED_TRANSPORTS; way++) {
        free(way->proven_address);
        free(way->trouble);
    }
    hp_strings_free(&member->rdma.addresses);
}
