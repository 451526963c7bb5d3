#include "proxy/call.h"

#include <errno.h>
#include <linux/sockios.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "protocol/stream.h"
#include "proxy/copy/supply.h"
#include "proxy/display.h"
#include "proxy/fatal.h"
#include "proxy/inlet.h"
#include "proxy/launcher.h"
#include "proxy/outlet.h"
#include "proxy/request.h"
#include "proxy/signals.h"
#include "proxy/system_ssh.h"
#include "proxy/trace/log.h"
#include "proxy/trace/saved.h"
#include "system/os.h"

#define AGENT_ANSWERS_WITHIN (5 * HP_SECOND) /* Of a deadline that it should have kept itself. */
enum { MOST_AGENTS = 10, MOST_LOCAL_HOSTS = 1024, FIRST_READ_SIZE = 4096, READ_SIZE = 2 * HP_CHUNK };

struct host {
    struct hp_sink outputs[HP_OUTPUTS];
    bool finished;
};

struct hp_call {
    const struct hp_command_line *line;
    struct hp_listener listener;
    struct hp_wait wait;
    struct hp_display display;
    struct hp_inlet inlet;
    struct hp_supply supply;
    struct hp_saved_trace trace;
    struct host *hosts;
    uint32_t window;
    bool acks_owed[HP_OUTPUTS], output_closed[HP_OUTPUTS];

    int fd;
    struct hp_link *agent;
    size_t read_size;
    hp_time accept_by, stop_by, timeout_by;
    bool heard, ordered, unsent, done, retry, hydra_told;
};

static void order(struct hp_call *call, int byte)
{
    static uint64_t offset;
    uint8_t payload = (uint8_t)byte;
    struct hp_frame frame = {
        .type = HP_FRAME_DATA, .stream = HP_CONTROL, .offset = offset++, .payload = &payload, .length = 1
    };

    call->ordered = true;
    hp_link_send(call->agent, &frame, NULL);
}

static bool is_held_up(const struct hp_call *call, enum hp_stream stream)
{
    if (!call->listener.only_stderr_waits)
        return hp_outlet_is_full(stream);
    return stream == HP_STDERR && (hp_outlet_is_full(HP_STDOUT) || hp_outlet_is_full(HP_STDERR));
}

static void acknowledge(struct hp_call *call, size_t host, enum hp_stream stream)
{
    struct hp_sink *sink = &call->hosts[host].outputs[stream];

    if (is_held_up(call, stream))
        call->acks_owed[stream] = true;
    else if (hp_sink_ack_due(sink, call->window))
        hp_link_send(
            call->agent,
            &(struct hp_frame){ .type = HP_FRAME_ACK, .stream = stream, .id = host, .offset = sink->acked },
            NULL);
}

static void hand_over_if_ssh_could_do_it(const struct hp_call *call, const struct hp_error *error)
{
    const struct hp_command_line *line = call->line;
    bool needs_prompt = error->code == HP__CODE__DENIED || error->code == HP__CODE__KEY_UNKNOWN;
    bool beyond_agents = error->code == HP__CODE__NO_AGENT || error->code == HP__CODE__FORWARDING ||
                         error->code == HP__CODE__LOCAL;

    if (line->action != HP_SSH_FORM || !hp_settings_allow_ssh(&line->config.settings) ||
        call->inlet.sent > 0 || call->display.interrupted ||
        !(beyond_agents || (needs_prompt && hp_ssh_could_prompt(line))))
        return;
    hp_outlets_drain();
    hp_signals_restore();
    hp_ssh_hand_over(line, error->why);
}

/* With one call for all of Hydra's proxies, the others would wait for a failed one for ever. */
static void tell_hydra_of_failure(struct hp_call *call)
{
    if (!call->line->index_variable || !call->display.failed || call->hydra_told)
        return;
    call->hydra_told = true;
    hp_outlets_drain();
    hp_launcher_call_failed(&call->line->words);
}

static void take_trace(struct hp_call *call, const Hp__Trace *trace)
{
    if (call->listener.trace)
        call->listener.trace(call->listener.context, trace);
    else
        hp_saved_trace_write(&call->trace, call->line, trace);
    tell_hydra_of_failure(call);
}

static void take_result(struct hp_call *call, size_t host, const Hp__Result *sent)
{
    const struct hp_strings *hosts = &call->line->hosts;
    Hp__Result own = *sent, *result = &own;
    bool is_traced =
        hp_failure_is_traced(result->failure) && hp_request_saves_trace(call->line) && host < hosts->count;

    if (result->failure && result->outcome == HP__OUTCOME__NOT_STARTED) {
        struct hp_error error = hp_error_unpack(result->failure);
        hand_over_if_ssh_could_do_it(call, &error);
    }
    char *saved_in = is_traced ? hp_saved_trace_add(&call->trace, call->line, hosts->at[host], result) : NULL;
    result->trace = saved_in ? saved_in : "";
    if (host < hosts->count)
        call->hosts[host].finished = true;
    if (call->listener.result)
        call->listener.result(call->listener.context, host, result);
    else
        hp_display_result(&call->display, host, result);
    if (!is_traced) /* Hydra's end may be ours too, so the trace goes first. */
        tell_hydra_of_failure(call);
}

/* Ends the call from our side, with a result for each host that has none. */
static void give_up(struct hp_call *call, const struct hp_error *error, Hp__Outcome outcome)
{
    Hp__Failure failure = hp_error_pack(error);
    Hp__Result result = HP__RESULT__INIT;

    hp_close(&call->fd);
    call->done = true;
    result.host = (char *)hp_host_name();
    result.failure = &failure;
    for (size_t i = 0; i < HP_MAX(call->line->hosts.count, 1); i++) {
        const struct host *host = &call->hosts[i];
        result.outcome = host->outputs[HP_STDOUT].consumed + host->outputs[HP_STDERR].consumed > 0
                             ? HP__OUTCOME__STARTED
                             : outcome;
        if (!host->finished)
            take_result(call, i, &result);
    }
}

/* A source that cannot be read is no host's failure. The agent sees us go, and cleans up. */
static void answer_fetch(struct hp_call *call, uint64_t feed, const Hp__Fetch *fetch)
{
    struct hp_error error = { 0 };

    if (call->done || hp_supply_answer(&call->supply, feed, fetch, call->agent, &error) == 0)
        return;
    hp_say("%s; the copy is unfinished, but each file on the hosts is whole", error.why);
    call->display.status = HP_EXIT_FAILURE;
    call->done = true;
}

static void take_message(struct hp_call *call, size_t host, const Hp__Message *message)
{
    struct hp_error error;

    switch (message->body_case) {
    case HP__MESSAGE__BODY_RESULT:
        take_result(call, host, message->result);
        break;
    case HP__MESSAGE__BODY_EVENT:
        if (hp_outlets_are_swamped())
            break;
        if (call->listener.event)
            call->listener.event(call->listener.context, message->event);
        else
            hp_log_event(message->event);
        break;
    case HP__MESSAGE__BODY_TRACE:
        take_trace(call, message->trace);
        break;
    case HP__MESSAGE__BODY_NOTICE:
        if (hp_outlets_are_swamped())
            break;
        if (call->listener.notice)
            call->listener.notice(call->listener.context, message->notice);
        else
            hp_say("%s %s", message->notice->host, message->notice->text);
        break;
    case HP__MESSAGE__BODY_FETCH:
        answer_fetch(call, host, message->fetch);
        break;
    case HP__MESSAGE__BODY_STATUS:
        call->listener.status(call->listener.context, message->status);
        break;
    case HP__MESSAGE__BODY_REFUSAL:
        error = hp_error_unpack(message->refusal->failure);
        error.code = HP__CODE__LOCAL;
        give_up(call, &error, HP__OUTCOME__NOT_STARTED);
        break;
    default:
        call->retry = message->body_case == HP__MESSAGE__BODY_RETRY;
        call->done = true;
    }
}

static void on_frame(void *owner, const struct hp_frame *frame, const Hp__Message *message,
                     struct hp_path *path)
{
    struct hp_call *call = owner;

    (void)path;
    call->heard = true;
    if (message) {
        take_message(call, frame->id, message);
    } else if (frame->stream == HP_STDIN) {
        hp_inlet_credit(&call->inlet, frame);
    } else if (frame->type == HP_FRAME_DATA) {
        if (call->listener.output)
            call->listener.output(call->listener.context, frame->id, frame->stream, frame->payload,
                                  frame->length);
        else
            hp_display_output(&call->display, frame->id, frame->stream, frame->payload, frame->length);
        call->hosts[frame->id].outputs[frame->stream].consumed += frame->length;
        acknowledge(call, frame->id, frame->stream);
    } else if (frame->stream == HP_STDOUT && !call->listener.output && hp_display_is_direct(&call->display)) {
        hp_outlet_end_stdout();
    }
}

static void on_closed(void *owner, const struct hp_error *error)
{
    give_up(owner, error, HP__OUTCOME__UNKNOWN);
}

static void read_agent(struct hp_call *call)
{
    struct hp_buffer *inbox = hp_link_inbox(call->agent);
    ssize_t got = recv(call->fd, hp_buffer_reserve(inbox, call->read_size), call->read_size, MSG_DONTWAIT);
    struct hp_error error = { 0 };

    if (got > 0) {
        inbox->length += (size_t)got;
        if ((size_t)got == call->read_size)
            call->read_size = READ_SIZE;
        hp_link_received(call->agent, 0);
    } else if ((got == 0 ? call->unsent : errno == ECONNRESET) && !call->heard && !call->ordered) {
        call->retry = call->done = true; /* A reset means that it closed with our request unread. */
    } else if (got == 0 || errno != EAGAIN) {
        hp_fail(&error, HP__CODE__ORIGIN_LOST, "the agent on %s, which made the call, has died",
                hp_host_name());
        give_up(call, &error, HP__OUTCOME__UNKNOWN);
    }
}

/* Returns whether some is left. A failure shows when we next read. */
static bool write_agent(struct hp_call *call)
{
    size_t length;

    for (const uint8_t *bytes; (bytes = hp_link_output(call->agent, &length), length > 0);) {
        ssize_t sent = send(call->fd, bytes, length, MSG_DONTWAIT | MSG_NOSIGNAL);
        if (sent < 0 && errno == EAGAIN)
            return true;
        call->unsent |= sent < 0;
        hp_link_sent(call->agent, sent < 0 ? length : (size_t)sent);
    }
    return false;
}

static void tend_outlets(struct hp_call *call)
{
    hp_outlets_flush();
    for (enum hp_stream stream = HP_STDOUT; stream <= HP_STDERR; stream++) {
        if (hp_outlet_error(stream) && !call->output_closed[stream] && !call->listener.output) {
            call->output_closed[stream] = true;
            order(call, stream == HP_STDOUT ? HP_CONTROL_CLOSE_STDOUT : HP_CONTROL_CLOSE_STDERR);
        }
        if (!call->acks_owed[stream] || is_held_up(call, stream))
            continue;
        call->acks_owed[stream] = false;
        for (size_t host = 0; host < call->line->hosts.count; host++)
            acknowledge(call, host, stream);
    }
}

static hp_time time_to_stop(const struct hp_call *call)
{
    return 2 * call->line->config.settings.kill_grace + AGENT_ANSWERS_WITHIN;
}

void hp_call_signal(struct hp_call *call, int signal)
{
    if (hp_control_ends_command((uint8_t)signal))
        call->stop_by = HP_MIN(call->stop_by, hp_clock() + time_to_stop(call));
    order(call, signal);
}

static void take_signal(struct hp_call *call, int signal)
{
    if (call->listener.signal && call->listener.signal(call->listener.context, signal))
        return;
    if (hp_control_ends_command((uint8_t)signal)) {
        /* The agent sees us go, and cleans up. */
        if (call->display.interrupted || !hp_runs_commands(call->line) || call->listener.result)
            hp_signals_die_of(signal);
        call->display.interrupted = signal;
    }
    hp_call_signal(call, signal);
}

void hp_call_send(struct hp_call *call, const void *bytes, size_t length)
{
    hp_buffer_add(&call->inlet.given, bytes, length);
}

void hp_call_end_input(struct hp_call *call)
{
    call->inlet.all_given = true;
}

void hp_call_leave(struct hp_call *call)
{
    call->done = true;
}

static bool request_is_unread(const struct hp_call *call)
{
    int unread = 0;

    return !call->heard && !call->ordered && ioctl(call->fd, SIOCOUTQ, &unread) == 0 && unread > 0;
}

/* The agent keeps the call's deadlines. These are for when it is stopped itself. */
static void check_deadlines(struct hp_call *call)
{
    hp_time now = hp_clock();
    struct hp_error error = { 0 };

    if (now >= call->accept_by && request_is_unread(call))
        hp_fail(&error, HP__CODE__ORIGIN_LOST, "the agent on %s, which makes the call, is stopped",
                hp_host_name());
    else if (now >= HP_MIN(call->stop_by, call->timeout_by))
        hp_fail(&error, now >= call->stop_by ? HP__CODE__CANCELLED : HP__CODE__TIMEOUT,
                "the agent on %s does not answer", hp_host_name());
    else if (call->inlet.error)
        hp_fail(&error, HP__CODE__STOPPED, "cannot read stdin: %s", strerror(call->inlet.error));
    if (now >= call->accept_by)
        call->accept_by = HP_NEVER;
    if (error.code == HP__CODE__NONE)
        return;
    shutdown(call->fd, SHUT_WR); /* The agent drops a request that it reads after this. */
    give_up(call, &error, request_is_unread(call) ? HP__OUTCOME__NOT_STARTED : HP__OUTCOME__UNKNOWN);
}

static void prepare_to_wait(struct hp_call *call)
{
    if (call->listener.tend) {
        call->listener.tend(call->listener.context, call, &call->wait);
        tend_outlets(call);
    }
    hp_inlet_send_given(&call->inlet, call->agent);
}

static void converse(struct hp_call *call)
{
    while (!call->done && (prepare_to_wait(call), !call->done)) {
        bool backlog = write_agent(call);
        hp_time deadline = HP_MIN(call->accept_by, HP_MIN(call->stop_by, call->timeout_by));
        hp_time wake_at = call->listener.result ? call->wait.deadline : hp_display_progress(&call->display);
        struct pollfd fds[] = {
            { .fd = call->fd, .events = (short)(POLLIN | (backlog ? POLLOUT : 0)) },
            { .fd = hp_signals_fd(), .events = POLLIN },
            hp_inlet_poll(&call->inlet, &deadline),
            hp_outlet_poll(HP_STDOUT),
            hp_outlet_poll(HP_STDERR),
            call->wait.also,
        };
        poll(fds, HP_COUNT(fds), hp_poll_timeout(HP_MIN(deadline, wake_at)));
        call->wait.also = fds[HP_COUNT(fds) - 1];
        if (fds[0].revents & ~POLLOUT)
            read_agent(call);
        if (fds[1].revents)
            take_signal(call, hp_signals_read());
        if (fds[2].revents && !call->done)
            hp_inlet_read(&call->inlet, call->agent);
        tend_outlets(call);
        if (!call->done && !fds[0].revents)
            check_deadlines(call);
    }
}

static void try_agent(struct hp_call *call, bool has_stdin, bool last_try)
{
    static const struct hp_link_owner callbacks = { .received = on_frame, .closed = on_closed };
    struct hp_error error = { 0 };

    call->retry = call->done = call->heard = call->unsent = false;
    call->fd = hp_request_connect(call->line, &error);
    if (call->fd >= 0) {
        hp_log(HP_TOPIC(CALL, 2), "connected to this host's agent");
        call->agent = hp_link_new(&callbacks, call);
        hp_request_send(call->line, has_stdin, call->supply.size, call->agent);
        converse(call);
        hp_link_free(call->agent);
    }
    if (call->retry && call->display.interrupted)
        hp_signals_die_of(call->display.interrupted);
    if (call->retry && last_try)
        hp_fail(&error, HP__CODE__LOCAL, "each agent here ends as soon as it has started");
    if (error.code != HP__CODE__NONE)
        give_up(call, &error, HP__OUTCOME__NOT_STARTED);
    hp_close(&call->fd);
}

static bool uses_display(const struct hp_call *call)
{
    return !call->listener.output || !call->listener.result;
}

static int finish(struct hp_call *call)
{
    struct hp_display *display = &call->display;

    hp_signals_unblock();
    hp_saved_trace_close(&call->trace, call->line);
    if (uses_display(call))
        hp_display_end(display);
    hp_outlets_drain();
    for (enum hp_stream stream = HP_STDOUT; stream <= HP_STDERR; stream++) {
        if (hp_outlet_error(stream) == 0 || hp_outlet_error(stream) == EPIPE)
            continue;
        hp_say("cannot write the command's output: %s", strerror(hp_outlet_error(stream)));
        hp_outlets_drain();
        display->status = HP_EXIT_FAILURE;
        break;
    }
    if (display->failed && !call->hydra_told)
        hp_launcher_call_failed(&call->line->words);
    if (display->interrupted && display->signal == display->interrupted && !display->failed)
        hp_signals_die_of(display->signal);
    hp_supply_close(&call->supply);
    hp_buffer_free(&call->inlet.given);
    free(call->hosts);
    return display->status;
}

int hp_call(const struct hp_command_line *line, const struct hp_listener *listener)
{
    const struct hp_settings *settings = &line->config.settings;
    bool gives_input = listener && listener->gives_input,
         has_stdin = gives_input || hp_request_has_stdin(line);
    struct hp_call call = {
        .line = line,
        .listener = listener ? *listener : (struct hp_listener){ 0 },
        .wait = { .also.fd = -1, .deadline = HP_NEVER },
        .inlet.is_given = gives_input,
        .display = { .line = line, .supply = line->action == HP_COPY ? &call.supply : NULL },
        .hosts = hp_alloc(HP_MAX(line->hosts.count, 1) * sizeof *call.hosts),
        .window = hp_output_window(line->hosts.count),
        .read_size = FIRST_READ_SIZE,
        .stop_by = HP_NEVER,
    };

    if (settings->bootstrap == HP_BOOTSTRAP_LOCAL && line->hosts.count > MOST_LOCAL_HOSTS)
        hp_fatal(
            "with bootstrap = local each host is three processes here, so there can be at most %d, not %zu",
            MOST_LOCAL_HOSTS, line->hosts.count);
    if (!call.listener.trace && !call.listener.event)
        hp_log_open(line);
    if (uses_display(&call))
        hp_display_begin(&call.display);
    if (line->action == HP_COPY)
        hp_supply_open(&call.supply, line);
    if (has_stdin && line->window > 0 && line->window < line->hosts.count)
        hp_inlet_read_whole(&call.inlet);
    call.accept_by = hp_clock() + settings->start_timeout;
    /* With a window, each host's time begins at its turn. */
    call.timeout_by = settings->timeout > 0 && line->window == 0
                          ? hp_clock() + settings->timeout + time_to_stop(&call)
                          : HP_NEVER;
    for (int tries = 1; tries == 1 || (call.retry && tries <= MOST_AGENTS); tries++)
        try_agent(&call, has_stdin, tries == MOST_AGENTS);
    return finish(&call);
}
