/* The dialled end of a link: which one, of those that an origin has opened, carries a seat. */
#include <stdlib.h>

#include "protocol/seat/seat.h"

#define JOIN_WITHIN (120 * HP_SECOND)

static void say_parked(struct hp_uplink *uplink)
{
    hp_link_send(uplink->link, &(struct hp_frame){ .type = HP_FRAME_BEAT, .id = HP_BEAT_PARKED }, NULL);
}

static void park(struct hp_uplink *uplink)
{
    if (uplink->seat)
        uplink->seat->uplink = NULL;
    uplink->seat = NULL;
    uplink->parked_at = uplink->node->timers.now;
    say_parked(uplink);
}

static void take_seat(struct hp_uplink *uplink, struct hp_seat *seat, const Hp__Join *join)
{
    /* The origin drops it after the Welcome. Closed from here, it could look like a fault. */
    if (seat->uplink && seat->uplink != uplink)
        park(seat->uplink);
    uplink->seat = seat;
    uplink->node->ticket.used = true;
    seat->uplink = uplink;
    seat->epoch = join->epoch;
    seat->direct = join->direct;
    seat->origin = join->origin;
    seat->closed_at = HP_NEVER;
    seat->word = 0;
    seat->answered_at = uplink->node->timers.now;
}

static void join_tree(struct hp_uplink *uplink, const Hp__Join *join)
{
    struct hp_node *node = uplink->node;
    struct hp_seat *seat = hp_index_find(&node->seat_index, join->seat);
    Hp__Welcome welcome = HP__WELCOME__INIT;

    if ((uplink->seat && uplink->seat != seat) || (seat && join->epoch < seat->epoch))
        return;
    if (!seat && !join->resume)
        seat = hp_seat_new(node, join->seat);
    if (seat)
        take_seat(uplink, seat, join);
    welcome.clock = node->clock;
    welcome.forgotten = !seat;
    welcome.epoch = join->epoch;
    hp_link_send_message(uplink->link, 0, HP_MESSAGE(WELCOME, welcome, &welcome));
    if (seat && join->resume)
        hp_seat_note(seat, HP_TOPIC(LINKS, 2), "the agent has moved to %s",
                     uplink->medium == HP_SSH_CHANNEL ? "the ssh channel" : "a new link");
}

static void on_frame(void *owner, const struct hp_frame *frame, const Hp__Message *message,
                     struct hp_path *path)
{
    struct hp_uplink *uplink = owner;

    if (message && message->body_case == HP__MESSAGE__BODY_JOIN)
        join_tree(uplink, message->join);
    else if (!uplink->seat)
        say_parked(uplink);
    else if (frame->type == HP_FRAME_BEAT && frame->id == HP_BEAT_ECHO)
        hp_link_send(uplink->link, frame, NULL);
    else if (frame->type == HP_FRAME_BEAT)
        uplink->seat->word = (hp_time)frame->offset;
    else
        hp_seat_receive(uplink->seat, frame, message, path);
}

static void on_closed(void *owner, const struct hp_error *error)
{
    struct hp_uplink *uplink = owner;

    if (uplink->seat) {
        hp_seat_note(uplink->seat, HP_TOPIC(LINKS, 1), "the agent has lost its link: %s", error->why);
        if (error->code == HP__CODE__HUNG_UP && uplink->medium == HP_PLAIN_TCP && uplink->seat->direct)
            uplink->seat->closed_at = uplink->node->timers.now;
    }
    hp_uplink_free(uplink);
}

struct hp_link *hp_ticket_admit(struct hp_node *node, enum hp_medium medium)
{
    static const struct hp_link_owner callbacks = { .received = on_frame, .closed = on_closed };
    struct hp_uplink *uplink = hp_alloc(sizeof *uplink);

    uplink->node = node;
    uplink->link = hp_link_new(&callbacks, uplink);
    uplink->medium = medium;
    hp_list_append(&node->uplinks, &uplink->entry, uplink);
    park(uplink);
    return uplink->link;
}

void hp_uplink_beat(struct hp_uplink *uplink)
{
    hp_time now = uplink->node->timers.now;

    if (uplink->seat) {
        bool silent = hp_link_beat(uplink->link, now) == HP__REPORT__HEALTH__SILENT;
        uplink->seat->answered_at = now - (silent ? hp_link_cut_for(uplink->link, now) : 0);
    } else if (uplink->medium != HP_SSH_CHANNEL && now - uplink->parked_at >= JOIN_WITHIN) {
        /* An SSH channel is kept as a spare: another would cost a login. */
        hp_uplink_free(uplink);
    }
}

void hp_uplink_free(struct hp_uplink *uplink)
{
    if (uplink->seat)
        uplink->seat->uplink = NULL;
    hp_list_remove(&uplink->entry);
    hp_link_free(uplink->link);
    free(uplink);
}
