#include "agent/link/lobby.h"

#include "agent/agent.h"

#define HANDSHAKE_WITHIN (10 * HP_SECOND)

static void on_deadline(int fd, short what, void *item)
{
    const struct hp_lobby_place *place = item;

    (void)fd;
    (void)what;
    place->lobby->turn_away(place->entry.item);
}

/* A real caller names its key in its first packet, so it is the others who make room. */
static void make_room(const struct hp_lobby *lobby)
{
    const struct hp_entry *victim = lobby->strangers.first;

    while (victim && lobby->has_named_key(victim->item))
        victim = victim->next;
    if (!victim)
        victim = lobby->strangers.first;
    if (victim)
        lobby->turn_away(victim->item);
}

void hp_lobby_enter(struct hp_lobby *lobby, struct hp_lobby_place *place, void *stranger, size_t most)
{
    if (lobby->strangers.count >= most)
        make_room(lobby);
    place->lobby = lobby;
    place->deadline = hp_event_new(-1, 0, on_deadline, place);
    hp_event_after(place->deadline, HANDSHAKE_WITHIN);
    hp_list_append(&lobby->strangers, &place->entry, stranger);
}

void hp_lobby_leave(struct hp_lobby_place *place)
{
    hp_list_remove(&place->entry);
    hp_event_free(&place->deadline);
}
