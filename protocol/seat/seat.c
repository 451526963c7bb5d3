#include "protocol/seat/seat.h"

#include <stdlib.h>

#include "protocol/origin/origin.h"

#define REDIAL_WITHIN \
    (3 * HP_SECOND) /* An origin that closes a link and still needs us dials again at once. */
#define GOODBYE_WITHIN (10 * HP_SECOND)
#define FIRST_SYNC_WITHIN (120 * HP_SECOND)

struct hp_seat *hp_seat_new_root(struct hp_node *node)
{
    struct hp_seat *seat = hp_alloc(sizeof *seat);

    seat->node = node;
    return seat;
}

struct hp_seat *hp_seat_new(struct hp_node *node, uint64_t id)
{
    struct hp_seat *seat = hp_seat_new_root(node);

    seat->id = id;
    seat->silence_limit = FIRST_SYNC_WITHIN;
    hp_index_add(&node->seat_index, &seat->id);
    hp_list_append(&node->seats, &seat->entry, seat);
    return seat;
}

bool hp_seat_is_root(const struct hp_seat *seat)
{
    return seat == seat->node->root;
}

static void leave(struct hp_seat *seat, bool tree_is_gone)
{
    hp_commands_forget(seat);
    hp_probes_cancel(seat);
    hp_downlinks_close(seat, tree_is_gone);
    if (seat->uplink)
        hp_uplink_free(seat->uplink);
    if (!hp_seat_is_root(seat))
        hp_index_remove(&seat->node->seat_index, &seat->id);
    hp_list_remove(&seat->entry);
    free(seat);
}

void hp_seat_free(struct hp_seat *seat)
{
    leave(seat, false);
}

void hp_seat_send(struct hp_seat *seat, const struct hp_frame *frame, const struct hp_path *path)
{
    if (hp_seat_is_root(seat))
        hp_origin_receive(seat->node->origin, frame, path);
    else if (seat->uplink)
        hp_link_send(seat->uplink->link, frame, path);
}

void hp_seat_tell(struct hp_seat *seat, uint64_t id, const Hp__Message *message)
{
    struct hp_frame frame = hp_message_frame(id, message);

    hp_seat_send(seat, &frame, NULL);
}

bool hp_seat_login_is_valid(const struct hp_seat *seat, struct hp_error *error)
{
    if (!hp_seat_is_root(seat) && seat->node->clock >= seat->node->ticket.expires)
        hp_fail(error, HP__CODE__RELOGIN, "the login is older than login-lifetime");
    return error->code == HP__CODE__NONE;
}

static void say_leaving(struct hp_seat *seat)
{
    Hp__Leaving leaving = HP__LEAVING__INIT;

    leaving.busy = seat->said_busy = !seat->node->forced && hp_node_count_commands(seat->node) > 0;
    hp_seat_tell(seat, 0, HP_MESSAGE(LEAVING, leaving, &leaving));
}

void hp_seat_retire(struct hp_seat *seat)
{
    hp_seat_note(seat, HP_TOPIC(TREE, 1), "the agent %s",
                 seat->node->forced ? "was told to stop" : "retires");
    if (seat->node->forced)
        hp_commands_stop(seat, &(struct hp_error){ HP__CODE__STOPPED, "its agent was told to stop" });
    say_leaving(seat);
}

static void sync_with_origin(struct hp_seat *seat, const Hp__Sync *sync)
{
    struct hp_node *node = seat->node;

    seat->clock_offset = sync->clock_echo - sync->clock_heard;
    seat->silence_limit = sync->silence_limit;
    seat->syncs++;
    hp_seat_note(seat, HP_TOPIC(TREE, 3), "in step with the origin: %zu commands, %zu links below",
                 sync->n_commands, sync->n_downlinks);
    hp_downlinks_sync(seat, sync);
    hp_commands_sync(seat, sync);
    hp_logins_ask_again(node->origin, seat);
    if (node->retired)
        say_leaving(seat);
}

static void tell_rdma_ports(struct hp_seat *seat, const Hp__Listen *listen)
{
    Hp__RdmaPorts *ports = seat->node->io.listen(seat->node->io.context, listen);

    hp_seat_tell(seat, 0, HP_MESSAGE(RDMA_PORTS, rdma_ports, ports));
    hp_message_free(ports);
}

static void obey(struct hp_seat *seat, const struct hp_frame *frame, const Hp__Message *message)
{
    switch (message->body_case) {
    case HP__MESSAGE__BODY_SYNC:
        sync_with_origin(seat, message->sync);
        break;
    case HP__MESSAGE__BODY_START:
        hp_command_start(seat, frame, message->start);
        break;
    case HP__MESSAGE__BODY_QUERY:
        hp_seat_answer_query(seat, frame->id, message->query);
        break;
    case HP__MESSAGE__BODY_FORGET:
        hp_command_forget(seat, frame->id);
        break;
    case HP__MESSAGE__BODY_ANSWER:
        hp_login_introduced(seat->node->origin, frame->id, message->answer);
        break;
    case HP__MESSAGE__BODY_LISTEN:
        tell_rdma_ports(seat, message->listen);
        break;
    case HP__MESSAGE__BODY_PROBE:
        hp_probe_start(seat, frame->id, message->probe);
        break;
    case HP__MESSAGE__BODY_RETIRE:
        hp_node_retire(seat->node, message->retire->force);
        break;
    case HP__MESSAGE__BODY_GOODBYE:
        leave(seat, true);
        break;
    default:
        hp_downlink_obey(seat, frame->id, message);
    }
}

void hp_seat_receive(struct hp_seat *seat, const struct hp_frame *frame, const Hp__Message *message,
                     struct hp_path *path)
{
    if (path->depth > 0)
        hp_downlink_forward(seat, frame, path);
    else if (message)
        obey(seat, frame, message);
    else
        hp_command_receive(seat, frame);
}

/* Silence proves nothing. Nor does a reset or the end of a session, as a firewall or a jump host causes
 * those. */
static bool origin_is_dead(const struct hp_seat *seat)
{
    return seat->origin_has_died || seat->node->timers.now - REDIAL_WITHIN >= seat->closed_at;
}

static bool is_needed(const struct hp_seat *seat)
{
    return seat->commands.count > 0 || seat->downlinks.count > 0;
}

/* A retired agent waits for the origin's goodbye, as a start may be on its way; but not for ever. One that
 * was told to stop also waits for what its commands write as they end. */
static bool has_waited_to_leave(const struct hp_seat *seat)
{
    const struct hp_node *node = seat->node;
    hp_time wait = GOODBYE_WITHIN + (seat->commands.count > 0 ? seat->kill_grace : 0);

    return node->retired && (node->forced || !is_needed(seat)) && node->timers.now - node->retired_at >= wait;
}

void hp_seat_beat(struct hp_seat *seat)
{
    struct hp_node *node = seat->node;

    if (seat->downlinks.count > 0)
        hp_timer_by(&node->listen, node->timers.now + HP_BEAT_INTERVAL / 2);
    if (hp_seat_is_root(seat))
        return;
    if (seat->said_busy && hp_node_count_commands(node) == 0)
        say_leaving(seat);
    hp_time cut_for = seat->cut_for = seat->word + node->timers.now - seat->answered_at;
    hp_commands_cut_off(seat, cut_for);
    if (origin_is_dead(seat))
        leave(seat, true);
    else if (cut_for > seat->silence_limit || (cut_for > HP_IDLE_SILENCE_LIMIT && !is_needed(seat)) ||
             has_waited_to_leave(seat))
        leave(seat, false);
}

void hp_seat_listen(struct hp_seat *seat)
{
    hp_downlinks_listen(seat, seat->cut_for > 0 ? seat->cut_for + HP_BEAT_INTERVAL / 2 : 0);
}
