/* The dialling end of a link, or of a login session whose channel can become one. What comes up a downlink
 * is passed on to the origin unread, so a child can ask nothing of the host that dialled it. */
#include <stdlib.h>
#include <string.h>

#include "protocol/seat/seat.h"

struct hp_downlink {
    uint64_t id;
    struct hp_seat *seat;
    struct hp_entry entry;
    uint64_t synced;
    Hp__Report__State state;
    Hp__Report__Health health;
    bool parked, awaits_echo;
    hp_time echo_sent_at;
    struct hp_link *link;
    char *address;
    void *session;
    Hp__Answer *answer;
};

static hp_time now(const struct hp_downlink *downlink)
{
    return downlink->seat->node->timers.now;
}

static hp_time quiet_for(const struct hp_downlink *downlink)
{
    return downlink->link ? hp_link_quiet_for(downlink->link, now(downlink)) : 0;
}

static void downlink_free(struct hp_downlink *downlink)
{
    hp_index_remove(&downlink->seat->downlink_index, &downlink->id);
    hp_list_remove(&downlink->entry);
    hp_link_free(downlink->link);
    if (downlink->session)
        downlink->seat->node->io.log_out(downlink->session);
    hp_message_free(downlink->answer);
    free(downlink->address);
    free(downlink);
}

static void report_closed(struct hp_seat *seat, uint64_t id, const struct hp_error *error, hp_time quiet_for)
{
    Hp__Failure failure = hp_error_pack(error);
    Hp__Report report = HP__REPORT__INIT;

    report.state = HP__REPORT__STATE__CLOSED;
    report.failure = &failure;
    report.quiet_for = quiet_for;
    hp_seat_tell(seat, id, HP_MESSAGE(REPORT, report, &report));
}

static void report_state(struct hp_downlink *downlink)
{
    Hp__Report report = HP__REPORT__INIT;

    if (downlink->state == HP__REPORT__STATE__ANSWERED) {
        hp_seat_tell(downlink->seat, downlink->id, HP_MESSAGE(ANSWER, answer, downlink->answer));
        return;
    }
    report.state = downlink->state;
    report.health = downlink->health;
    report.quiet_for = quiet_for(downlink);
    report.address = downlink->address;
    hp_seat_tell(downlink->seat, downlink->id, HP_MESSAGE(REPORT, report, &report));
}

static void set_health(struct hp_downlink *downlink, Hp__Report__Health health)
{
    if (downlink->health == health)
        return;
    downlink->health = health;
    report_state(downlink);
}

void hp_downlink_ended(struct hp_downlink *downlink, const struct hp_error *error)
{
    report_closed(downlink->seat, downlink->id, error, quiet_for(downlink));
    downlink_free(downlink);
}

void hp_downlink_note(struct hp_downlink *downlink, Hp__Phase phase, uint32_t level, const char *text)
{
    Hp__Event event = HP__EVENT__INIT;

    event.text = (char *)text;
    event.phase = phase;
    event.level = level;
    hp_seat_tell(downlink->seat, downlink->id, HP_MESSAGE(EVENT, event, &event));
}

void hp_downlink_answered(struct hp_downlink *downlink, const Hp__Answer *answer)
{
    downlink->state = HP__REPORT__STATE__ANSWERED;
    downlink->answer = hp_message_copy(answer);
    report_state(downlink);
}

static void send_echo(struct hp_downlink *downlink)
{
    if (downlink->awaits_echo)
        return;
    downlink->awaits_echo = true;
    downlink->echo_sent_at = now(downlink);
    hp_link_send(downlink->link, &(struct hp_frame){ .type = HP_FRAME_BEAT, .id = HP_BEAT_ECHO }, NULL);
}

static void report_traffic(struct hp_downlink *downlink)
{
    Hp__Traffic traffic = hp_link_traffic(downlink->link);

    downlink->awaits_echo = false;
    traffic.round_trip = now(downlink) - downlink->echo_sent_at;
    hp_seat_tell(downlink->seat, downlink->id, HP_MESSAGE(TRAFFIC, traffic, &traffic));
}

static void on_opened(void *owner, const char *address)
{
    struct hp_downlink *downlink = owner;

    downlink->state = HP__REPORT__STATE__OPEN;
    downlink->health = HP__REPORT__HEALTH__WELL;
    downlink->address = hp_strdup(address);
    report_state(downlink);
}

static void on_frame(void *owner, const struct hp_frame *frame, const Hp__Message *message,
                     struct hp_path *path)
{
    struct hp_downlink *downlink = owner;

    (void)message;
    set_health(downlink, HP__REPORT__HEALTH__WELL);
    downlink->parked = frame->type == HP_FRAME_BEAT && frame->id == HP_BEAT_PARKED;
    downlink->awaits_echo &= !downlink->parked; /* A parked link sends none back. */
    if (frame->type == HP_FRAME_BEAT && frame->id == HP_BEAT_ECHO)
        report_traffic(downlink);
    if (frame->type == HP_FRAME_BEAT || path->depth == HP_MAX_DEPTH)
        return;
    memmove(path->hops + 1, path->hops, path->depth++ * sizeof *path->hops);
    path->hops[0] = (uint32_t)downlink->id;
    hp_seat_send(downlink->seat, frame, path);
}

static void on_closed(void *owner, const struct hp_error *error)
{
    hp_downlink_ended(owner, error);
}

static struct hp_link *open_link(struct hp_downlink *downlink)
{
    static const struct hp_link_owner callbacks = { on_opened, on_frame, on_closed };

    downlink->state = HP__REPORT__STATE__OPENING;
    downlink->link = hp_link_new(&callbacks, downlink);
    hp_link_distrust(downlink->link);
    hp_link_reset_clock(downlink->link, now(downlink));
    return downlink->link;
}

static struct hp_downlink *downlink_new(struct hp_seat *seat, uint64_t id)
{
    struct hp_downlink *downlink = hp_alloc(sizeof *downlink);

    downlink->id = id;
    downlink->seat = seat;
    hp_index_add(&seat->downlink_index, &downlink->id);
    hp_list_append(&seat->downlinks, &downlink->entry, downlink);
    return downlink;
}

static void log_in(struct hp_downlink *downlink, Hp__Login login)
{
    const struct hp_io *io = &downlink->seat->node->io;
    const Hp__Base *base = downlink->seat->node->ticket.base;
    struct hp_error error = { 0 };

    if (!hp_seat_is_root(downlink->seat)) { /* A relay has the credentials that the origin's login gave it. */
        login.environment = base->environment;
        login.n_environment = base->n_environment;
    }
    if (hp_seat_login_is_valid(downlink->seat, &error))
        downlink->session = io->log_in(io->context, downlink, &login, &error);
    if (!downlink->session)
        hp_downlink_ended(downlink, &error);
}

void hp_downlink_obey(struct hp_seat *seat, uint64_t id, const Hp__Message *message)
{
    const struct hp_io *io = &seat->node->io;
    struct hp_downlink *downlink = hp_index_find(&seat->downlink_index, id);
    Hp__Message__BodyCase order = message->body_case;

    if (!downlink && order == HP__MESSAGE__BODY_DIAL && message->dial->contact)
        io->dial(io->context, open_link(downlink_new(seat, id)), message->dial);
    else if (!downlink && order == HP__MESSAGE__BODY_LOGIN)
        log_in(downlink_new(seat, id), *message->login);
    else if (downlink && order == HP__MESSAGE__BODY_OPEN_CHANNEL &&
             downlink->state == HP__REPORT__STATE__ANSWERED)
        io->open_channel(downlink->session, open_link(downlink));
    else if (downlink && order == HP__MESSAGE__BODY_MEASURE && downlink->link)
        send_echo(downlink);
    else if (downlink && order == HP__MESSAGE__BODY_DROP)
        downlink_free(downlink);
}

void hp_downlink_forward(struct hp_seat *seat, const struct hp_frame *frame, struct hp_path *path)
{
    struct hp_downlink *downlink = hp_index_find(&seat->downlink_index, path->hops[0]);

    if (!downlink || !downlink->link)
        return;
    if (downlink->parked)
        hp_link_reset_clock(downlink->link, now(downlink));
    downlink->parked = false;
    memmove(path->hops, path->hops + 1, --path->depth * sizeof *path->hops);
    hp_link_send(downlink->link, frame, path);
}

void hp_downlinks_sync(struct hp_seat *seat, const Hp__Sync *sync)
{
    for (size_t i = 0; i < sync->n_downlinks; i++) {
        struct hp_downlink *downlink = hp_index_find(&seat->downlink_index, sync->downlinks[i]);
        if (downlink) {
            downlink->synced = seat->syncs;
            report_state(downlink);
        } else {
            report_closed(seat, sync->downlinks[i],
                          &(struct hp_error){ HP__CODE__LINK, "the connection closed" }, 0);
        }
    }
    HP_EACH (struct hp_downlink, downlink, &seat->downlinks, entry)
        if (downlink->synced != seat->syncs)
            downlink_free(downlink);
}

void hp_downlinks_listen(struct hp_seat *seat, hp_time cut_for)
{
    HP_EACH (struct hp_downlink, downlink, &seat->downlinks, entry)
        if (downlink->link && !downlink->parked)
            set_health(downlink, hp_link_listen(downlink->link, now(downlink), cut_for));
}

void hp_downlinks_close(struct hp_seat *seat, bool tree_is_gone)
{
    HP_EACH (struct hp_downlink, downlink, &seat->downlinks, entry) {
        if (tree_is_gone && downlink->link)
            hp_link_send_message(downlink->link, 0, HP_BARE(GOODBYE, goodbye));
        downlink_free(downlink);
    }
}
