/* hproxy, as its agent sees it. */
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "protocol/base/index.h"
#include "tests/sim/fault.h"
#include "tests/sim/network.h"
#include "tests/sim/workload.h"

#define PAUSE (HP_SECOND / 2) /* The shortest gap in output that counts as one. */

struct hp_list calls;
static struct hp_index call_index;

struct trial *trial_of(const char *command, const struct host *host)
{
    const struct call *call = hp_index_find(&call_index, strtoull(command, NULL, 10));
    size_t index = (host->index + world.host_count - call->plan.first) % world.host_count;

    if (index >= call->plan.count)
        violation("call %" PRIu64 " ran on %s, which it did not name", call->id, host->name);
    return &call->trials[index];
}

void call_end(struct call *call)
{
    if (call->ended)
        return;
    narrate("call %" PRIu64 " ends", call->id);
    call->ended = true;
    call->ended_at = now();
    hp_link_free(call->link);
    hp_buffer_free(&call->fetches);
    hp_timer_cancel(&call->timer);
    if (call->as_fault)
        call->as_fault->length = now() - call->as_fault->at;
}

static void send_piece(struct call *call, uint64_t feed, size_t offset, size_t length)
{
    struct hp_buffer bytes = { 0 };

    content_add(&bytes, call->trials, HP_STDIN, offset, length);
    struct hp_frame frame = {
        length > 0 ? HP_FRAME_DATA : HP_FRAME_END, HP_STDIN, feed, offset, bytes.bytes, length
    };
    hp_link_send(call->link, &frame, NULL);
    hp_buffer_free(&bytes);
}

static void send_input(struct call *call)
{
    size_t total = call->plan.input_length, elapsed = (size_t)(now() - call->plan.at);
    size_t limit = HP_MIN(total * elapsed / (size_t)call->plan.duration, call->input_acked + HP_INPUT_WINDOW);

    while (call->input_open && !call->plan.is_copy && !call->input_ended && call->input_sent < limit) {
        size_t length = HP_MIN(HP_MIN(limit, total) - call->input_sent, HP_CHUNK);
        send_piece(call, 0, call->input_sent, length);
        call->input_sent += length;
        call->input_ended = length == 0;
    }
}

struct fetch {
    uint64_t feed, from, to;
};

static void answer_fetches(struct call *call)
{
    for (struct fetch fetch; call->fetches.length > 0; hp_buffer_drop(&call->fetches, sizeof fetch)) {
        memcpy(&fetch, call->fetches.bytes, sizeof fetch);
        for (size_t offset = fetch.from; offset < fetch.to; offset += HP_CHUNK)
            send_piece(call, fetch.feed, offset, HP_MIN(fetch.to - offset, HP_CHUNK));
    }
}

static void send_control(struct call *call, uint8_t order)
{
    struct hp_frame frame = { .type = HP_FRAME_DATA, .stream = HP_CONTROL, .payload = &order, .length = 1 };

    hp_link_send(call->link, &frame, NULL);
}

static void consume(struct trial *trial)
{
    struct call *call = trial->call;

    for (enum hp_stream stream = HP_STDOUT; stream <= HP_STDERR; stream++) {
        struct hp_frame ack = {
            HP_FRAME_ACK, stream, (uint64_t)(trial - call->trials), trial->received[stream], NULL, 0
        };
        if (ack.offset - trial->acked[stream] < hp_output_window(call->plan.count) / 4)
            continue;
        trial->acked[stream] = ack.offset;
        hp_link_send(call->link, &ack, NULL);
    }
}

static void take_output(struct trial *trial, const struct hp_frame *frame)
{
    size_t *received = &trial->received[frame->stream];

    if (trial->reported_at || trial->output_ended[frame->stream] || frame->offset != *received)
        trial_violation(trial, "output came at %" PRIu64 ", after %zu bytes", frame->offset, *received);
    content_check(trial, frame->stream, *received, frame->payload, frame->length);
    *received += frame->length;
    trial->output_ended[frame->stream] = frame->type == HP_FRAME_END;
    if (*received - trial->acked[frame->stream] > hp_output_window(trial->call->plan.count))
        trial_violation(trial, "its output overran the window");
    if (trial->last_output_at && now() - trial->last_output_at > PAUSE)
        trial->resumed_at = now();
    trial->last_output_at = now();
    if (trial->call->plan.ack_pace == 0)
        consume(trial);
}

static void take_result(struct trial *trial, const Hp__Result *result)
{
    judge_result(trial, result);
    trial->reported_at = now();
    trial->outcome = result->outcome;
}

static void take_message(struct call *call, struct trial *trial, const Hp__Message *message)
{
    if (message->body_case == HP__MESSAGE__BODY_EVENT) {
        narrate("call %" PRIu64 " on %s: %s", call->id, message->event->host, message->event->text);
    } else if (message->body_case == HP__MESSAGE__BODY_NOTICE && trial) {
        narrate("call %" PRIu64 ": %s %s", call->id, message->notice->host, message->notice->text);
        trial->named_at = trial->named_at ? trial->named_at : now();
    } else if (message->body_case == HP__MESSAGE__BODY_RESULT && trial) {
        take_result(trial, message->result);
    } else if (message->body_case == HP__MESSAGE__BODY_DONE) {
        for (size_t i = 0; i < call->plan.count; i++)
            if (!call->trials[i].reported_at)
                trial_violation(&call->trials[i], "the call was done without its result");
        call_end(call);
    }
}

static void on_frame(void *owner, const struct hp_frame *frame, const Hp__Message *message,
                     struct hp_path *path)
{
    struct call *call = owner;
    struct trial *trial = frame->id < call->plan.count ? &call->trials[frame->id] : NULL;

    (void)path;
    if (message && message->body_case == HP__MESSAGE__BODY_FETCH) {
        struct fetch fetch = { frame->id, message->fetch->from, message->fetch->to };
        hp_buffer_add(&call->fetches, &fetch, sizeof fetch);
    } else if (message) {
        take_message(call, trial, message);
    } else if (frame->stream == HP_STDIN) {
        call->input_open = frame->type == HP_FRAME_ACK;
        call->input_acked = frame->offset;
        send_input(call);
    } else if (frame->stream == HP_CONTROL) {
        narrate("call %" PRIu64 ": its agent has the signal", call->id);
    } else if (trial) {
        take_output(trial, frame);
    } else {
        violation("call %" PRIu64 " got output from no host of its own", call->id);
    }
}

static void on_closed(void *owner, const struct hp_error *error)
{
    struct call *call = owner;

    (void)error;
    if (call->served) {
        judge_hang_up(call);
        call_end(call);
    } else { /* It tries again, with a new agent. */
        hp_link_free(call->link);
        call->link = NULL;
    }
}

static void serve(struct socket *socket, struct call *call)
{
    struct hp_node *node = socket->task.agent->node;
    const struct plan *plan = &call->plan;
    struct hp_strings hosts = { 0 }, settings = { 0 };
    Hp__Request request = HP__REQUEST__INIT;

    for (size_t i = 0; i < plan->count; i++)
        hp_strings_take(&hosts,
                        hp_format("%s%s", call->trials[i].host->name, plan->by_alias ? ".cluster" : ""));
    hp_strings_add_all(&settings, world.settings.at, world.settings.count);
    if (plan->ending == TIMES_OUT)
        hp_strings_take(&settings, hp_format("timeout=%f", hp_seconds(plan->duration)));
    request.kind = plan->kind;
    request.hosts = hosts.at;
    request.n_hosts = hosts.count;
    request.settings = settings.at;
    request.n_settings = settings.count;
    request.command = hp_format("%" PRIu64, call->id);
    request.ssh_form = plan->ssh_form;
    request.has_stdin = plan->input_length > 0;
    request.archive_size = plan->is_copy ? plan->input_length : 0;
    request.force = plan->force;
    request.parent_seat = call->parent_seat;
    request.parent_command = call->parent_command;
    if (hp_node_takes(node, &request)) {
        call->served = socket->flowing = true;
        socket_carry(socket, hp_link_new(NULL, NULL));
        hp_node_serve(node, socket->link, &request);
    } else {
        call->parent_agent = 0;
        socket_close(socket);
    }
    free(request.command);
    hp_strings_free(&hosts);
    hp_strings_free(&settings);
}

Hp__Code client_accept(struct connection *connection)
{
    socket_give(&connection->far, origin_on(connection->far.host));
    return HP__CODE__NONE;
}

static struct call *call_of(const struct connection *connection)
{
    return hp_index_find(&call_index, *(const uint64_t *)connection->state);
}

static Hp__Code accept_call(struct connection *connection)
{
    struct agent *parent = agent_with_pid(connection->far.host, call_of(connection)->parent_agent);

    if (!parent)
        return client_accept(connection);
    socket_give(&connection->far, parent);
    return HP__CODE__NONE;
}

static void greeted(struct socket *socket)
{
    serve(socket, call_of(socket->connection));
}

static void connect_to_agent(struct call *call)
{
    static const struct service service = { .accept = accept_call, .greeted = greeted };
    static const struct hp_link_owner callbacks = { .received = on_frame, .closed = on_closed };
    const struct plan *plan = &call->plan;
    uint64_t *id = hp_alloc(sizeof *id);
    struct socket *socket = &connection_new(&service, id, plan->from, plan->from)->near;

    narrate("call %" PRIu64 " begins: kind %d, ending %d, from %s, to %zu hosts from n%zu on, for %g s",
            call->id, plan->kind, plan->ending, plan->from->name, plan->count, plan->first,
            hp_seconds(plan->duration));
    *id = call->id;
    call->link = hp_link_new(&callbacks, call);
    socket->flowing = true;
    socket_carry(socket, call->link);
}

static void step(void *item)
{
    struct call *call = item;
    const struct plan *plan = &call->plan;
    hp_time age = now() - plan->at;

    if (!call->link)
        connect_to_agent(call);
    hp_timer_by(&call->timer, now() + plan->pace);
    send_input(call);
    answer_fetches(call);
    while (call->served && call->signals_sent < plan->signals &&
           age * (hp_time)plan->signals >= plan->duration * (hp_time)call->signals_sent)
        send_control(call, content_signal(call, call->signals_sent++));
    if (plan->ack_pace > 0 && now() >= call->read_at) {
        call->read_at = now() + plan->ack_pace;
        for (size_t i = 0; i < plan->count; i++)
            consume(&call->trials[i]);
    }
    if (age >= plan->duration && plan->ending == VANISHES) {
        call_end(call);
    } else if (age >= plan->duration && plan->ending == IS_INTERRUPTED && call->served &&
               !call->interrupted) {
        call->interrupted = true;
        send_control(call, SIGTERM);
    }
}

struct call *call_add(struct plan plan)
{
    struct call *call = hp_alloc(sizeof *call);

    call->id = calls.count + 1;
    call->plan = plan;
    call->timer = timer_for(step, call);
    call->trials = hp_alloc(plan.count * sizeof *call->trials);
    for (size_t i = 0; i < plan.count; i++)
        call->trials[i] =
            (struct trial){ .call = call, .host = &world.hosts[(plan.first + i) % world.host_count] };
    hp_timer_by(&call->timer, plan.at);
    hp_index_add(&call_index, &call->id);
    hp_list_append(&calls, &call->entry, call);
    return call;
}
