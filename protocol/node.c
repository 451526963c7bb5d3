#include <stdlib.h>

#include "protocol/node_private.h"
#include "protocol/origin/origin.h"
#include "protocol/seat/seat.h"

bool hp_node_serves_others(const struct hp_node *node)
{
    return hp_ticket_is_expected(node) || node->seats.count > 0;
}

/* A login's agent serves only the origin that made the login, so it has nobody else to wait for. */
static bool is_unused(const struct hp_node *node)
{
    if (node->ticket.id != 0)
        return !hp_node_serves_others(node);
    return node->timers.now >= node->idle_until && node->root->commands.count == 0 &&
           hp_origin_is_idle(node->origin);
}

/* Beats fall on the whole seconds of the day. So a parent wakes once for all its children, and the hosts of a
 * job are disturbed at the same moment rather than one after the other. */
static void beat(void *item)
{
    struct hp_node *node = item;

    HP_EACH (struct hp_uplink, uplink, &node->uplinks, entry)
        hp_uplink_beat(uplink);
    HP_EACH (struct hp_seat, seat, &node->seats, entry)
        hp_seat_beat(seat);
    hp_seat_beat(node->root);
    if (is_unused(node))
        hp_node_retire(node, false);
    hp_time past_second = (node->clock + node->io.clock_to_day) % HP_BEAT_INTERVAL;
    hp_timer_by(&node->beat, node->timers.now + HP_BEAT_INTERVAL - past_second);
}

static void listen_to_downlinks(void *item)
{
    struct hp_node *node = item;

    HP_EACH (struct hp_seat, seat, &node->seats, entry)
        hp_seat_listen(seat);
    hp_seat_listen(node->root);
}

struct hp_node *hp_node_new(const struct hp_io *io, const char *host, uint32_t pid, const char *socket,
                            hp_time clock)
{
    struct hp_node *node = hp_alloc(sizeof *node);

    node->io = *io;
    node->host = hp_strdup(host);
    node->pid = pid;
    node->incarnation = io->random(io->context);
    node->socket = hp_strdup(socket);
    node->clock = clock;
    node->beat = (struct hp_timer){ .timers = &node->timers, .callback = beat, .item = node };
    node->listen =
        (struct hp_timer){ .timers = &node->timers, .callback = listen_to_downlinks, .item = node };
    hp_timer_by(&node->beat, HP_BEAT_INTERVAL);
    node->root = hp_seat_new_root(node);
    node->origin = hp_origin_new(node);
    return node;
}

void hp_node_free(struct hp_node *node)
{
    hp_origin_free(node->origin);
    hp_seat_free(node->root);
    HP_EACH (struct hp_seat, seat, &node->seats, entry)
        hp_seat_free(seat);
    HP_EACH (struct hp_uplink, uplink, &node->uplinks, entry)
        hp_uplink_free(uplink);
    hp_message_free(node->ticket.base);
    hp_timers_free(&node->timers);
    hp_recorder_free(&node->recorder);
    free(node->socket);
    free(node->host);
    free(node);
}

void hp_node_set_time(struct hp_node *node, hp_time clock)
{
    /* We run at least once a beat. A much longer gap means that we were stopped, which is no peer's fault. */
    hp_time gap = clock - node->clock;
    bool was_stopped = gap > HP_BEAT_INTERVAL * 3 / 2;

    node->timers.now += was_stopped ? HP_BEAT_INTERVAL / 10 : gap;
    node->clock = clock;
    if (was_stopped) {
        hp_seat_note_pause(node->root, gap);
        HP_EACH (struct hp_seat, seat, &node->seats, entry)
            hp_seat_note_pause(seat, gap);
    }
}

hp_time hp_node_now(const struct hp_node *node)
{
    return node->timers.now;
}

hp_time hp_node_run(struct hp_node *node)
{
    hp_timers_fire(&node->timers);
    return hp_timers_next(&node->timers) - node->timers.now;
}

uint64_t hp_node_incarnation(const struct hp_node *node)
{
    return node->incarnation;
}

void hp_node_learn_of_death(struct hp_node *node, uint64_t incarnation)
{
    HP_EACH (struct hp_seat, seat, &node->seats, entry)
        seat->origin_has_died |= seat->origin == incarnation;
}

void hp_node_retire(struct hp_node *node, bool force)
{
    if (node->retired && (node->forced || !force))
        return;
    if (!node->retired)
        node->io.retired(node->io.context);
    node->retired = true;
    node->forced = force;
    node->retired_at = node->timers.now;
    HP_EACH (struct hp_seat, seat, &node->seats, entry)
        hp_seat_retire(seat);
    hp_origin_retire(node->origin);
}

bool hp_node_has_calls(const struct hp_node *node)
{
    return hp_origin_has_calls(node->origin);
}

bool hp_node_is_retired(const struct hp_node *node)
{
    return node->retired;
}

bool hp_node_is_done(const struct hp_node *node)
{
    return node->retired && node->seats.count == 0 && node->root->commands.count == 0 &&
           hp_origin_is_idle(node->origin);
}

bool hp_node_takes(const struct hp_node *node, const Hp__Request *request)
{
    bool is_nested = request->parent_seat != 0 && hp_index_find(&node->seat_index, request->parent_seat);

    return !node->retired || request->n_hosts == 0 || request->kind == HP__REQUEST__KIND__DOWN ||
           request->patience > 0 || (is_nested && !node->forced);
}

void hp_node_serve(struct hp_node *node, struct hp_link *client, const Hp__Request *request)
{
    hp_call_serve(node->origin, client, request);
}

size_t hp_node_count_commands(const struct hp_node *node)
{
    size_t count = node->root->commands.count;

    HP_EACH (struct hp_seat, seat, &node->seats, entry)
        count += seat->commands.count;
    return count;
}
