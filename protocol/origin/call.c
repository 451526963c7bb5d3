/* One client's request: its link, its stdin, and a run for each of its hosts. */
#include <stdlib.h>
#include <string.h>

#include "protocol/origin/private.h"

#define LAUNCHER_CALLS_AGAIN_WITHIN (5 * HP_SECOND) /* Later, its pid may be another's. */

static void send_input_mark(struct hp_call *call, enum hp_frame_type type)
{
    struct hp_frame frame = { .type = type, .stream = HP_STDIN, .offset = call->input.first };

    hp_link_send(call->client, &frame, NULL);
}

/* The client leaves its stdin alone until now, so that it can still hand the call to ssh. */
void hp_call_open_input(struct hp_call *call)
{
    if (call->input_open || !call->caller->request->has_stdin)
        return;
    call->input_open = true;
    send_input_mark(call, HP_FRAME_ACK);
}

/* Forgets the input that every run has consumed, and lets the client send as much again. */
static void trim_input(struct hp_call *call)
{
    uint64_t needed = UINT64_MAX;

    HP_EACH (struct hp_run, run, &call->runs, in_call)
        if (!run->input_closed)
            needed = HP_MIN(needed, run->input_cursor.acked);
    if (needed == UINT64_MAX) {
        call->input_refused = true;
        send_input_mark(call, HP_FRAME_END);
    } else if (needed > call->input.first) {
        hp_source_trim(&call->input, needed);
        send_input_mark(call, HP_FRAME_ACK);
    }
}

static void admit_runs(struct hp_call *call)
{
    while (call->queue.count > 0 && call->runs.count - call->queue.count < call->caller->request->at_once) {
        struct hp_run *run = HP_FIRST(&call->queue);
        hp_list_remove(&run->in_queue);
        run->began_at = hp_now(call->origin);
        hp_timer_soon(&run->timer);
    }
}

void hp_call_run_failed(struct hp_call *call, const struct hp_run *failed)
{
    struct hp_error why = { 0 };

    if (!call->caller->request->fail_fast || call->aborted)
        return;
    call->aborted = true;
    hp_fail(&why, HP__CODE__ABORTED, "%s failed first", failed->host);
    HP_EACH (struct hp_run, run, &call->runs, in_call)
        hp_run_stop(run, &why);
}

static void advance(void *item)
{
    struct hp_call *call = item;

    if (call->status_due && !hp_status_send(call))
        return;
    admit_runs(call);
    bool is_traced = hp_inquiry_advance(call);
    if (call->runs.count == 0) {
        if (!is_traced || (call->in_followers.list && !call->origin->node->retired))
            return;
        if (call->client)
            hp_link_send_trailer(call->client, 0, HP_BARE(DONE, done));
        else
            hp_call_free(call);
    } else if (hp_is_copy(call)) {
        hp_feeds_advance(call);
    } else if (call->input_open && !call->input_refused) {
        trim_input(call);
    }
}

static void take_input(struct hp_call *call, const struct hp_frame *frame)
{
    bool sent;

    if (hp_is_copy(call))
        hp_feeds_take(call, frame);
    else
        hp_buffer_add(&call->input.kept, frame->payload, frame->length);
    call->input.ended |= frame->type == HP_FRAME_END;
    do { /* In rounds, so that equal frames follow each other and merge. */
        sent = false;
        HP_EACH (struct hp_run, run, &call->runs, in_call)
            sent |= hp_run_send_input(run);
    } while (sent);
}

static void pass_ack(struct hp_call *call, const struct hp_frame *frame)
{
    struct hp_run *run = frame->id < call->host_count ? call->by_index[frame->id] : NULL;
    struct hp_frame ack = *frame;

    if (!run || !hp_run_is_sent(run) || frame->offset > run->outputs[frame->stream].received)
        return;
    run->outputs[frame->stream].consumed = frame->offset;
    ack.id = run->id;
    hp_member_send(run->member, &ack);
}

static void on_frame(void *owner, const struct hp_frame *frame, const Hp__Message *message,
                     struct hp_path *path)
{
    struct hp_call *call = owner;

    (void)message;
    (void)path;
    if (frame->stream == HP_STDIN) {
        take_input(call, frame);
    } else if (frame->stream == HP_CONTROL) {
        for (size_t i = 0; i < frame->length; i++)
            HP_EACH (struct hp_run, run, &call->runs, in_call)
                hp_run_control(run, frame->payload[i]);
        hp_link_send(call->client, &(struct hp_frame){ .type = HP_FRAME_ACK, .stream = HP_CONTROL }, NULL);
    } else if (frame->type == HP_FRAME_ACK) {
        pass_ack(call, frame);
    }
}

static void on_closed(void *owner, const struct hp_error *error)
{
    struct hp_call *call = owner;

    (void)error;
    HP_EACH (struct hp_run, run, &call->runs, in_call)
        hp_run_abandon(run);
    hp_call_free(call);
}

static void add_run(struct hp_call *call, size_t index, const char *host, struct hp_member *member)
{
    if (index == call->host_count)
        call->by_index =
            hp_allocated(reallocarray(call->by_index, ++call->host_count, sizeof(struct hp_run *)));
    hp_run_new(call, index, host, member);
}

/* `down` ends every agent by a name. A glance needs only one, which sees all the others on its host. */
static void add_run_if_named(struct hp_call *call, const struct hp_dictionary *wanted,
                             struct hp_member *member, bool suits_a_glance)
{
    const Hp__Request *request = call->caller->request;
    char **host = hp_dictionary_find(wanted, member->host);
    bool is_first = host && !call->by_index[host - request->hosts];

    if (request->kind == HP__REQUEST__KIND__DOWN && (host || request->n_hosts == 0))
        add_run(call, is_first ? (size_t)(host - request->hosts) : call->host_count, member->host, member);
    else if (is_first && suits_a_glance)
        add_run(call, (size_t)(host - request->hosts), *host, member);
}

/* Here a name means the member that has it, with whatever options that was reached. */
static void add_runs_for_members(struct hp_call *call)
{
    struct hp_origin *origin = call->origin;
    const Hp__Request *request = call->caller->request;
    struct hp_dictionary wanted = { 0 };

    for (size_t i = 0; i < request->n_hosts; i++)
        hp_dictionary_add(&wanted, &request->hosts[i]);
    HP_EACH (struct hp_member, member, &origin->members, entry)
        add_run_if_named(call, &wanted, member, !hp_member_is_draining(member));
    add_run_if_named(call, &wanted, &origin->root, true);
    if (request->patience > 0) /* One that still has commands saves a login. */
        HP_EACH (struct hp_member, member, &origin->members, entry)
            add_run_if_named(call, &wanted, member, member->runs.count > 0 && !member->dismissed);
    for (size_t i = 0; i < request->n_hosts; i++)
        hp_dictionary_remove(&wanted, &request->hosts[i]);
}

static bool is_own_name(const struct hp_call *call, const char *host)
{
    return strcmp(host, call->origin->node->host) == 0 || strcmp(host, "localhost") == 0;
}

static void add_runs(struct hp_call *call, char *const *hosts, size_t count)
{
    const Hp__Request *request = call->caller->request;

    call->host_count = count;
    call->by_index = hp_alloc(count * sizeof(struct hp_run *));
    if (request->kind == HP__REQUEST__KIND__DOWN || (request->patience > 0 && request->n_ssh_options == 0))
        add_runs_for_members(call);
    for (size_t i = 0; i < count; i++)
        if (!call->by_index[i])
            hp_run_new(call, i, hosts[i],
                       request->own_name_is_here && is_own_name(call, hosts[i]) ? &call->origin->root : NULL);
}

struct hp_call *hp_call_new(struct hp_origin *origin, struct hp_caller *caller, char *const *hosts,
                            size_t count)
{
    struct hp_call *call = hp_alloc(sizeof *call);

    call->origin = origin;
    call->timer = hp_origin_timer(origin, advance, call);
    hp_caller_set(&call->caller, caller);
    call->id = ++origin->last_id;
    call->input.first = caller->request->archive_size;
    call->window = hp_output_window(count);
    origin->verbose_calls += caller->settings.verbose > 0;
    hp_list_append(&origin->calls, &call->entry, call);
    add_runs(call, hosts, count);
    hp_timer_soon(&call->timer);
    return call;
}

static uint64_t launch_of(const struct hp_call *call)
{
    const struct hp_origin *origin = call->origin;
    const Hp__Request *request = call->caller->request;

    if (request->launcher && request->launcher == origin->last_left.launcher &&
        hp_now(origin) - origin->last_left.at < LAUNCHER_CALLS_AGAIN_WITHIN)
        return origin->last_left.launch;
    for (const struct hp_entry *at = call->entry.previous; at && request->launcher; at = at->previous) {
        const struct hp_call *other = at->item;
        if (other->launch != 0 && other->caller->request->launcher == request->launcher)
            return other->launch;
    }
    return *request->program ? call->id : 0;
}

void hp_call_serve(struct hp_origin *origin, struct hp_link *client, const Hp__Request *request)
{
    static const struct hp_link_owner callbacks = { .received = on_frame, .closed = on_closed };
    struct hp_error error = { 0 };
    struct hp_caller *caller = hp_caller_new(request, &error);

    if (!caller) {
        Hp__Failure failure = hp_error_pack(&error);
        Hp__Result result = HP__RESULT__INIT;
        result.failure = &failure;
        hp_link_send_message(client, 0, HP_MESSAGE(RESULT, result, &result));
        hp_link_free(client);
        return;
    }
    struct hp_call *call = hp_call_new(origin, caller, request->hosts, request->n_hosts);
    call->client = client;
    call->launch = launch_of(call);
    call->trace_due = request->kind == HP__REQUEST__KIND__TRACE;
    if (request->kind == HP__REQUEST__KIND__FOLLOW)
        hp_list_append(&origin->followers, &call->in_followers, call);
    hp_link_hand_to(client, &callbacks, call);
    if (request->kind == HP__REQUEST__KIND__STATUS)
        hp_status_begin(call);
}

void hp_call_free(struct hp_call *call)
{
    struct hp_origin *origin = call->origin;

    HP_EACH (struct hp_run, run, &call->runs, in_call)
        hp_run_free(run);
    if (call->host_count > 0)
        origin->node->idle_until = hp_now(origin) + call->caller->settings.idle_timeout;
    if (call->launch != 0 && call->caller->request->launcher) {
        origin->last_left.launcher = call->caller->request->launcher;
        origin->last_left.launch = call->launch;
        origin->last_left.at = hp_now(origin);
    }
    origin->verbose_calls -= call->caller->settings.verbose > 0;
    hp_list_remove(&call->entry);
    hp_list_remove(&call->in_parent);
    hp_list_remove(&call->in_followers);
    hp_inquiry_free(call);
    hp_timer_cancel(&call->timer);
    hp_link_free(call->client);
    hp_caller_set(&call->caller, NULL);
    hp_buffer_free(&call->input.kept);
    hp_feeds_free(call);
    free(call->by_index);
    free(call);
    if (origin->node->retired && origin->calls.count == 0)
        hp_origin_retire(origin);
}
