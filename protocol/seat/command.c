/* A command on its target. The record is made before the process and kept until the origin forgets it, so a
 * repeated start finds it and runs nothing. */
#include <inttypes.h>
#include <stdlib.h>

#include "protocol/base/text.h"
#include "protocol/seat/seat.h"
#include "protocol/stream.h"

struct hp_command {
    uint64_t id;
    struct hp_seat *seat;
    struct hp_entry entry;
    struct hp_timer timer;
    uint64_t synced, attempt;
    void *process; /* NULL once it has ended. */
    uint32_t window;
    hp_time silence_limit;
    uint64_t launch;
    uint32_t levels;
    Hp__Usage *usage;
    bool ends_when_cut_off, wants_usage, out_of_memory, killed;

    bool started, exited, output_ended, input_closed;
    struct {
        bool started, exited, input_closed;
    } told;
    uint32_t status, signal;
    struct hp_error failure;

    struct hp_source outputs[HP_OUTPUTS];
    struct hp_cursor cursors[HP_OUTPUTS];
    struct hp_sink input, control;
    struct hp_buffer unread;
    size_t first_input; /* How much of `unread` came with the start, and is no part of the stream. */
};

static const struct hp_io *io_of(const struct hp_command *command)
{
    return &command->seat->node->io;
}

HP_PRINTF(3) static void note(struct hp_command *command, uint32_t level, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    Hp__Event event = hp_event_format(HP_TOPIC(COMMAND, level), format, arguments);
    va_end(arguments);
    event.launch = command->launch;
    event.command = command->id;
    event.usage = level == 1 ? command->usage : NULL;
    hp_seat_record(command->seat, &event, command->levels);
}

static void release(struct hp_command *command)
{
    if (command->process)
        io_of(command)->release(command->process);
    command->process = NULL;
}

static void stop(struct hp_command *command, const struct hp_error *why)
{
    if (!command->process || command->failure.code != HP__CODE__NONE)
        return;
    command->failure = *why;
    note(command, 1, "ending the command: %s", why->why);
    io_of(command)->control(command->process, HP_CONTROL_STOP);
}

static void command_free(struct hp_command *command)
{
    command->levels = 0; /* Nobody listens any more. */
    if (command->process && !(command->exited && command->output_ended)) {
        note(command, 1, "ending the command: the origin has given it up");
        io_of(command)->control(command->process, HP_CONTROL_STOP);
    }
    release(command);
    hp_index_remove(&command->seat->command_index, &command->id);
    hp_list_remove(&command->entry);
    hp_timer_cancel(&command->timer);
    for (size_t i = 0; i < HP_OUTPUTS; i++)
        hp_buffer_free(&command->outputs[i].kept);
    hp_buffer_free(&command->unread);
    hp_message_free(command->usage);
    free(command);
}

static void send_mark(struct hp_command *command, enum hp_frame_type type, enum hp_stream stream,
                      uint64_t offset)
{
    struct hp_frame frame = { .type = type, .stream = stream, .id = command->id, .offset = offset };

    hp_seat_send(command->seat, &frame, NULL);
}

static void send_exit(struct hp_command *command)
{
    uint64_t lengths[] = { hp_source_length(&command->outputs[0]), hp_source_length(&command->outputs[1]) };
    Hp__Failure failure = hp_error_pack(&command->failure);
    Hp__Exit exit = HP__EXIT__INIT;

    exit.status = command->status;
    exit.signal = command->signal;
    exit.usage = command->wants_usage ? command->usage : NULL;
    exit.out_of_memory = command->out_of_memory;
    exit.killed = command->killed;
    exit.lengths = lengths;
    exit.n_lengths = HP_OUTPUTS;
    exit.failure = failure.code != HP__CODE__NONE ? &failure : NULL;
    struct hp_frame frame = hp_message_frame(command->id, HP_MESSAGE(EXIT, exit, &exit));
    frame.type = HP_FRAME_TRAILER;
    hp_seat_send(command->seat, &frame, NULL);
}

/* Whether `fact` is true and has not been told yet. It then counts as told. */
static bool is_news(bool fact, bool *told)
{
    bool news = fact && !*told;

    *told |= fact;
    return news;
}

static void advance(void *item)
{
    struct hp_command *command = item;
    bool done = command->exited && command->output_ended;

    if (is_news(command->started && !done, &command->told.started))
        hp_seat_tell(command->seat, command->id, HP_BARE(STARTED, started));
    /* Until it has started it may yet be refused, and the next try needs its streams from the beginning. */
    if (command->started && hp_sink_ack_due(&command->input, HP_INPUT_WINDOW))
        send_mark(command, HP_FRAME_ACK, HP_STDIN, command->input.consumed);
    if (command->started && command->control.acked < command->control.received) {
        command->control.acked = command->control.received;
        send_mark(command, HP_FRAME_ACK, HP_CONTROL, command->control.acked);
    }
    if (is_news(command->started && command->input_closed && !done, &command->told.input_closed))
        send_mark(command, HP_FRAME_END, HP_STDIN, 0);
    for (enum hp_stream stream = HP_STDOUT; stream <= HP_STDERR; stream++) {
        struct hp_frame frame = { .id = command->id, .stream = stream };
        command->outputs[stream].ended = command->output_ended && !done; /* The exit says it too. */
        while (hp_source_next(&command->outputs[stream], &command->cursors[stream], &frame))
            hp_seat_send(command->seat, &frame, NULL);
    }
    if (is_news(done, &command->told.exited)) {
        send_exit(command);
        release(command);
    }
}

static void refuse(struct hp_seat *seat, uint64_t id, uint64_t attempt, const struct hp_error *error)
{
    Hp__Failure failure = hp_error_pack(error);
    Hp__Refusal refusal = HP__REFUSAL__INIT;

    refusal.failure = &failure;
    refusal.clock = seat->node->clock;
    struct hp_frame frame = hp_message_frame(id, HP_MESSAGE(REFUSAL, refusal, &refusal));
    frame.offset = attempt;
    hp_seat_send(seat, &frame, NULL);
}

static bool may_start(const struct hp_seat *seat, const Hp__Start *start, struct hp_error *error)
{
    const struct hp_node *node = seat->node;

    /* Calls that this agent took before it retired may still run here, and so may a task that only looks. */
    if (node->retired && !hp_seat_is_root(seat) && !(start->is_task && start->launch == 0))
        hp_fail(error, HP__CODE__RETIRED, "the agent has retired");
    else if (node->clock > start->deadline + seat->clock_offset)
        hp_fail(error, HP__CODE__LATE, "the start came too late");
    return hp_seat_login_is_valid(seat, error);
}

static void spawn(struct hp_command *command, Hp__Start *start)
{
    struct hp_seat *seat = command->seat;
    struct hp_error error = { 0 };
    char *parent =
        hp_format("HPROXY_PARENT=%" PRIx64 ".%" PRIx64 ".%s", seat->id, command->id, seat->node->socket);
    Hp__Job job = HP__JOB__INIT;

    job.start = start;
    job.inherited = hp_seat_is_root(seat) ? NULL : seat->node->ticket.base;
    job.environment = &parent;
    job.n_environment = 1;
    command->process = io_of(command)->spawn(io_of(command)->context, command, &job, &error);
    free(parent);
    if (!command->process)
        hp_command_refused(command, &error);
}

void hp_command_start(struct hp_seat *seat, const struct hp_frame *frame, Hp__Start *start)
{
    struct hp_command *command = hp_index_find(&seat->command_index, frame->id);
    struct hp_error error = { 0 };

    if (command) {
        command->attempt = frame->offset;
        return;
    }
    hp_seat_read_clock(seat, start->sent_at);
    if (!may_start(seat, start, &error)) {
        hp_seat_note(seat, HP_TOPIC(COMMAND, 1), "refused command %" PRIu64 ": %s", start->launch, error.why);
        refuse(seat, frame->id, frame->offset, &error);
        return;
    }
    command = hp_alloc(sizeof *command);
    command->id = frame->id;
    command->seat = seat;
    command->timer = (struct hp_timer){ .timers = &seat->node->timers, .callback = advance, .item = command };
    command->attempt = frame->offset;
    command->window = start->window;
    command->silence_limit = start->silence_limit;
    command->ends_when_cut_off = start->ends_when_cut_off;
    command->launch = start->launch;
    command->levels = start->levels;
    command->wants_usage = start->wants_usage;
    command->input.ended = !start->has_stdin;
    command->first_input = start->first_input.len;
    hp_buffer_add(&command->unread, start->first_input.data, start->first_input.len);
    seat->silence_limit = HP_MAX(seat->silence_limit, start->silence_limit);
    seat->kill_grace = HP_MAX(seat->kill_grace, start->kill_grace);
    hp_index_add(&seat->command_index, &command->id);
    hp_list_append(&seat->commands, &command->entry, command);
    note(command, 1, "spawning %s", *start->program ? start->program : "a task");
    spawn(command, start);
}

static void wake(struct hp_command *command)
{
    if (command->process)
        io_of(command)->wake(command->process);
}

static void acknowledge(struct hp_command *command, size_t stream, uint64_t offset)
{
    hp_cursor_ack(&command->cursors[stream], &command->outputs[stream], offset);
    hp_source_trim(&command->outputs[stream], command->cursors[stream].acked);
    wake(command);
}

void hp_command_receive(struct hp_seat *seat, const struct hp_frame *frame)
{
    struct hp_command *command = hp_index_find(&seat->command_index, frame->id);
    struct hp_frame fresh = *frame;

    if (!command || !command->process)
        return;
    if (frame->type == HP_FRAME_ACK) {
        if (frame->stream <= HP_STDERR)
            acknowledge(command, frame->stream, frame->offset);
    } else if (frame->stream == HP_CONTROL && hp_sink_accept(&command->control, &fresh, SIZE_MAX)) {
        for (size_t i = 0; i < fresh.length; i++) {
            note(command, 3, "obeying order %u", fresh.payload[i]);
            io_of(command)->control(command->process, fresh.payload[i]);
        }
        hp_timer_soon(&command->timer);
    } else if (frame->stream == HP_STDIN && !command->input_closed &&
               hp_sink_accept(&command->input, &fresh, HP_INPUT_WINDOW)) {
        hp_buffer_add(&command->unread, fresh.payload, fresh.length);
        wake(command);
    }
}

void hp_command_forget(struct hp_seat *seat, uint64_t id)
{
    struct hp_command *command = hp_index_find(&seat->command_index, id);

    if (command)
        command_free(command);
}

/* Makes the command say everything again that the origin may have missed. */
static void repeat(struct hp_command *command, const Hp__Sync__Command *known)
{
    for (size_t i = 0; i < HP_MIN(HP_OUTPUTS, HP_MIN(known->n_received, known->n_consumed)); i++) {
        acknowledge(command, i, known->consumed[i]);
        hp_cursor_rewind(&command->cursors[i], &command->outputs[i], known->received[i]);
    }
    command->told.started = command->told.exited = command->told.input_closed = false;
    command->input.acked = command->control.acked = 0;
    note(command, 2, "resuming its streams");
    hp_timer_soon(&command->timer);
}

void hp_commands_sync(struct hp_seat *seat, const Hp__Sync *sync)
{
    for (size_t i = 0; i < sync->n_commands; i++) {
        struct hp_command *command = hp_index_find(&seat->command_index, sync->commands[i]->id);
        if (command) {
            command->synced = seat->syncs;
            repeat(command, sync->commands[i]);
        }
    }
    HP_EACH (struct hp_command, command, &seat->commands, entry)
        if (command->synced != seat->syncs)
            command_free(command);
}

/* As sshd does when it loses its connection: the command runs on, without its streams. */
static void disconnect(struct hp_command *command, const struct hp_error *why)
{
    if (!command->process || command->failure.code != HP__CODE__NONE)
        return;
    command->failure = *why;
    note(command, 1, "closing the command's streams: %s", why->why);
    release(command);
    command->started = command->exited = command->output_ended = true;
}

void hp_commands_cut_off(struct hp_seat *seat, hp_time cut_for)
{
    HP_EACH (struct hp_command, command, &seat->commands, entry) {
        if (cut_for <= command->silence_limit)
            continue;
        struct hp_error why = { 0 };
        hp_fail(&why, HP__CODE__LOST, "it was cut off for more than %g s",
                hp_seconds(command->silence_limit));
        (command->ends_when_cut_off ? stop : disconnect)(command, &why);
    }
}

void hp_commands_stop(struct hp_seat *seat, const struct hp_error *why)
{
    HP_EACH (struct hp_command, command, &seat->commands, entry)
        stop(command, why);
}

void hp_commands_forget(struct hp_seat *seat)
{
    HP_EACH (struct hp_command, command, &seat->commands, entry)
        command_free(command);
}

void hp_command_refused(struct hp_command *command, const struct hp_error *error)
{
    note(command, 1, "cannot spawn it: %s", error->why);
    refuse(command->seat, command->id, command->attempt, command->failure.code ? &command->failure : error);
    release(command);
    command_free(command);
}

void hp_command_started(struct hp_command *command)
{
    command->started = true;
    hp_timer_soon(&command->timer);
}

void hp_command_measured(struct hp_command *command, const Hp__Fate *fate)
{
    hp_message_free(command->usage);
    command->usage = hp_message_copy(fate->usage);
    command->out_of_memory = fate->out_of_memory;
    command->killed = fate->killed;
}

void hp_command_exited(struct hp_command *command, uint32_t status, uint32_t signal)
{
    if (is_news(true, &command->exited))
        note(command, 1, signal ? "killed by signal %" PRIu32 : "exited with status %" PRIu32,
             signal ? signal : status);
    command->status = status;
    command->signal = signal;
    hp_command_started(command);
}

void hp_command_failed(struct hp_command *command, const struct hp_error *error)
{
    hp_fail(&command->failure, error->code, "%s", error->why);
}

size_t hp_command_room(const struct hp_command *command, enum hp_stream stream)
{
    return command->window - command->outputs[stream].kept.length;
}

struct hp_buffer *hp_command_output(struct hp_command *command, enum hp_stream stream)
{
    return &command->outputs[stream].kept;
}

void hp_command_wrote(struct hp_command *command)
{
    hp_timer_soon(&command->timer);
}

void hp_command_output_ended(struct hp_command *command)
{
    if (is_news(true, &command->output_ended) && command->levels != 0)
        note(command, 3, "its output has ended: %" PRIu64 " bytes of stdout, %" PRIu64 " of stderr",
             hp_source_length(&command->outputs[HP_STDOUT]), hp_source_length(&command->outputs[HP_STDERR]));
    hp_timer_soon(&command->timer);
}

const struct hp_buffer *hp_command_input(const struct hp_command *command, bool *ended)
{
    *ended = command->input.ended;
    return &command->unread;
}

void hp_command_read(struct hp_command *command, size_t length)
{
    size_t of_first_input = HP_MIN(length, command->first_input);

    hp_buffer_drop(&command->unread, length);
    command->first_input -= of_first_input;
    command->input.consumed += length - of_first_input;
    hp_timer_soon(&command->timer);
}

void hp_command_input_closed(struct hp_command *command)
{
    command->input_closed = true;
    hp_buffer_free(&command->unread);
    hp_timer_soon(&command->timer);
}
