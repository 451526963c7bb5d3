/* The origin's end of the tree: where frames go, and whom they came from. */
#include <stdlib.h>

#include "protocol/origin/private.h"
#include "protocol/seat/seat.h"

enum { LONGEST_MESSAGE = 64 << 10 };

struct hp_timer hp_origin_timer(struct hp_origin *origin, void (*callback)(void *item), void *item)
{
    return (struct hp_timer){ .timers = &origin->node->timers, .callback = callback, .item = item };
}

static void advance(void *item)
{
    struct hp_origin *origin = item;
    struct hp_buffer frames = origin->for_root;
    struct hp_frame frame;
    struct hp_reader route;

    origin->for_root = (struct hp_buffer){ 0 };
    while (frames.length > 0) {
        size_t size = (size_t)hp_frame_parse(frames.bytes, frames.length, &frame, &route);
        Hp__Message *message = hp_message_parse(&frame);
        hp_seat_receive(origin->node->root, &frame, message, &(struct hp_path){ 0 });
        hp_message_free(message);
        hp_buffer_drop(&frames, size);
    }
    hp_buffer_free(&frames);
    hp_logins_resume(origin);
}

struct hp_origin *hp_origin_new(struct hp_node *node)
{
    struct hp_origin *origin = hp_alloc(sizeof *origin);

    origin->node = node;
    origin->timer = hp_origin_timer(origin, advance, origin);
    origin->root = (struct hp_member){
        .incarnation = node->incarnation,
        .origin = origin,
        .timer = hp_origin_timer(origin, advance, origin),
        .host = node->host,
        .shares_home = true,
        .welcomed = true,
        .reachable = true,
    };
    hp_index_add(&origin->member_index, &origin->root.incarnation);
    return origin;
}

void hp_origin_free(struct hp_origin *origin)
{
    while (origin->calls.count > 0)
        hp_call_free(HP_FIRST(&origin->calls));
    HP_EACH (struct hp_name, name, &origin->names, entry)
        hp_name_free(name);
    HP_EACH (struct hp_member, member, &origin->members, entry)
        hp_member_free(member, &(struct hp_error){ HP__CODE__STOPPED, "the agent has ended" });
    hp_index_remove(&origin->member_index, &origin->root.incarnation);
    hp_timer_cancel(&origin->timer);
    hp_timer_cancel(&origin->root.timer);
    hp_buffer_free(&origin->for_root);
    free(origin);
}

void hp_origin_retire(struct hp_origin *origin)
{
    static const struct hp_error forced = { HP__CODE__STOPPED,
                                            "the agent on the calling host was told to stop" };

    HP_EACH (struct hp_member, member, &origin->members, entry)
        hp_timer_soon(&member->timer);
    HP_EACH (struct hp_call, follower, &origin->followers, in_followers)
        hp_timer_soon(&follower->timer);
    HP_EACH (struct hp_call, call, &origin->calls, entry)
        if (origin->node->forced && call->caller->request->kind != HP__REQUEST__KIND__DOWN)
            HP_EACH (struct hp_run, run, &call->runs, in_call)
                hp_run_stop(run, &forced);
}

bool hp_origin_has_calls(const struct hp_origin *origin)
{
    return origin->calls.count > 0;
}

bool hp_origin_is_idle(const struct hp_origin *origin)
{
    return origin->calls.count == 0 && origin->members.count == 0;
}

static void send_along(struct hp_leg *leg, const struct hp_frame *frame)
{
    struct hp_member *holder = leg->holder;
    struct hp_path path;

    if (!holder->reachable || holder->depth >= HP_MAX_DEPTH)
        return;
    path.depth = holder->depth + 1;
    for (size_t i = path.depth; i-- > 0; leg = leg->holder->uplink)
        path.hops[i] = (uint32_t)leg->id;
    hp_downlink_forward(holder->origin->node->root, frame, &path);
}

void hp_member_send(struct hp_member *member, const struct hp_frame *frame)
{
    if (hp_is_root(member)) {
        hp_frame_write(&member->origin->for_root, frame, NULL);
        hp_timer_soon(&member->origin->timer);
    } else if (member->reachable) {
        send_along(member->uplink, frame);
    }
}

void hp_member_tell(struct hp_member *member, uint64_t id, const Hp__Message *message)
{
    struct hp_frame frame = hp_message_frame(id, message);

    hp_member_send(member, &frame);
}

void hp_leg_tell_far_end(struct hp_leg *leg, const Hp__Message *message)
{
    struct hp_frame frame = hp_message_frame(0, message);

    send_along(leg, &frame);
}

/* The last leg of a path, if all before it are uplinks in use. Each relay adds the hop that a frame came by,
 * so no host can speak for one that is not below it. */
static struct hp_leg *follow(struct hp_origin *origin, const struct hp_path *path)
{
    struct hp_member *member = &origin->root;
    struct hp_leg *leg = NULL;

    for (size_t i = 0; i < path->depth; i++) {
        if (leg && leg != member->uplink)
            return NULL;
        leg = hp_index_find(&origin->leg_index, path->hops[i]);
        if (!leg || leg->holder != member || !leg->member)
            return NULL;
        member = leg->member;
    }
    return leg;
}

static void dispatch(struct hp_member *member, const struct hp_frame *frame, const Hp__Message *message)
{
    struct hp_leg *leg;
    struct hp_run *run;

    switch (message ? message->body_case : HP__MESSAGE__BODY__NOT_SET) {
    case HP__MESSAGE__BODY_REPORT:
    case HP__MESSAGE__BODY_TRAFFIC:
    case HP__MESSAGE__BODY_ANSWER:
    case HP__MESSAGE__BODY_EVENT:
        leg = hp_index_find(&member->origin->leg_index, frame->id);
        if (leg && leg->holder == member)
            hp_leg_receive(leg, message);
        break;
    case HP__MESSAGE__BODY_RDMA_PORTS:
        hp_way_take_rdma_ports(member, message->rdma_ports);
        break;
    case HP__MESSAGE__BODY_LEAVING:
        hp_member_leaving(member, message->leaving->busy);
        break;
    case HP__MESSAGE__BODY_TRACE:
        hp_inquiry_answered(member, frame->id, message->trace);
        break;
    case HP__MESSAGE__BODY_PROBE_RESULT:
        hp_isolation_take_result(member, frame->id, message->probe_result);
        break;
    case HP__MESSAGE__BODY_ASK:
        hp_introduction_ask(member, frame->id, message->ask);
        break;
    default:
        run = hp_index_find(&member->run_index, frame->id);
        if (run)
            hp_run_receive(run, frame, message);
    }
}

/* What a member says is kept, and passed on inside other messages, which must still fit a frame. */
static bool is_too_long(const struct hp_frame *frame, const Hp__Message *message)
{
    return message && frame->length > (message->body_case == HP__MESSAGE__BODY_TRACE ? HP_RECORDER_SIZE
                                                                                     : LONGEST_MESSAGE);
}

void hp_origin_receive(struct hp_origin *origin, const struct hp_frame *frame, const struct hp_path *path)
{
    struct hp_leg *leg = path ? follow(origin, path) : NULL;

    if (path && !leg)
        return;
    struct hp_member *member = leg ? leg->member : &origin->root;
    Hp__Message *message = hp_message_parse(frame);
    if (message && message->body_case == HP__MESSAGE__BODY_WELCOME) {
        if (leg && leg == member->joining && message->welcome->epoch == member->epoch)
            hp_heal_welcomed(member, message->welcome);
    } else if (leg == member->uplink && !(leg && is_too_long(frame, message))) {
        dispatch(member, frame, message);
    }
    hp_message_free(message);
}
