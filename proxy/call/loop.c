/* A call's loop: it reaches this host's agent, passes on input and signals, and keeps the deadlines. */
#include <errno.h>
#include <linux/sockios.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "proxy/call/private.h"
#include "proxy/fatal.h"
#include "proxy/launcher.h"
#include "proxy/outlet.h"
#include "proxy/own_agent.h"
#include "proxy/prompter.h"
#include "proxy/request.h"
#include "proxy/signals.h"
#include "proxy/trace/log.h"
#include "system/os.h"

#define AGENT_ANSWERS_WITHIN (2 * HP_SECOND)     /* Of a deadline that it should have kept itself. */
#define ECHO_COMES_WITHIN (100 * HP_MILLISECOND) /* timeout(1) signals its child, and then their group. */
#define WAIT_IS_EXPLAINED_AFTER (2 * HP_SECOND)
enum { MOST_AGENTS = 10, MOST_LOCAL_HOSTS = 1024, FIRST_READ_SIZE = 4096, READ_SIZE = 2 * HP_CHUNK };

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
        hp_call_give_up(call, &error, HP__OUTCOME__UNKNOWN);
    }
}

/* Returns whether some is left. A failure shows when we next read. */
static bool write_agent(struct hp_call *call)
{
    size_t length;

    for (const uint8_t *bytes; (bytes = hp_link_output(call->agent, &length), length > 0);) {
        ssize_t sent = send(call->fd, bytes, length, MSG_DONTWAIT | MSG_NOSIGNAL);
        if (sent < 0 && errno == EAGAIN) { /* A stream, which deserves fewer, larger transfers. */
            setsockopt(call->fd, SOL_SOCKET, SO_SNDBUF, &(int){ HP_INPUT_WINDOW / 2 }, sizeof(int));
            return true;
        }
        call->unsent |= sent < 0;
        hp_link_sent(call->agent, sent < 0 ? length : (size_t)sent);
    }
    return false;
}

/* ssh discards the stderr that it cannot write, and says nothing. */
static bool minds(const struct hp_call *call, enum hp_stream stream)
{
    return stream == HP_STDOUT || call->line->action != HP_SSH_FORM;
}

static void tend_outlets(struct hp_call *call)
{
    hp_outlets_flush();
    for (enum hp_stream stream = HP_STDOUT; stream <= HP_STDERR; stream++) {
        if (hp_outlet_is_closed(stream) && minds(call, stream) && !call->output_closed[stream] &&
            !call->listener.output) {
            call->output_closed[stream] = true;
            order(call, stream == HP_STDOUT ? HP_CONTROL_CLOSE_STDOUT : HP_CONTROL_CLOSE_STDERR);
        }
        if (!call->acks_owed[stream] || hp_call_is_held_up(call, stream))
            continue;
        call->acks_owed[stream] = false;
        for (size_t host = 0; host < call->line->hosts.count; host++)
            hp_call_acknowledge(call, host, stream);
    }
}

static hp_time time_to_stop(const struct hp_call *call)
{
    return hp_settings_time_to_stop(&call->line->config.settings) + AGENT_ANSWERS_WITHIN;
}

void hp_call_signal(struct hp_call *call, int signal)
{
    if (hp_control_ends_command((uint8_t)signal))
        call->acknowledge_by = HP_MIN(call->acknowledge_by, hp_clock() + HP_ORDER_CONFIRMED_WITHIN);
    order(call, signal);
}

void hp_call_stop(struct hp_call *call)
{
    call->stop_by = HP_MIN(call->stop_by, hp_clock() + time_to_stop(call));
    order(call, HP_CONTROL_STOP);
}

/* The commands stop with us, and go on when we do. */
static void suspend(struct hp_call *call)
{
    struct pollfd room = { .fd = call->fd, .events = POLLOUT };
    hp_time deadline = hp_clock() + AGENT_ANSWERS_WITHIN;

    order(call, SIGTSTP);
    while (write_agent(call) && poll(&room, 1, hp_poll_timeout(deadline)) > 0)
        continue;
    hp_signals_stop();
    order(call, SIGCONT);
}

/* Returns false for one that only repeats the first. A closing terminal sends HUP more than once. */
static bool note_interrupt(struct hp_call *call, int signal)
{
    if (call->interrupted_at > 0)
        return signal != SIGHUP && hp_clock() - call->interrupted_at >= ECHO_COMES_WITHIN;
    call->interrupted_at = hp_clock();
    if (isatty(STDERR_FILENO))
        call->explain_wait_at = call->interrupted_at + WAIT_IS_EXPLAINED_AFTER;
    return true;
}

static void take_signal(struct hp_call *call, int signal)
{
    bool ends = hp_control_ends_command((uint8_t)signal);

    if (signal == SIGTSTP) {
        suspend(call);
        return;
    }
    if ((ends && !note_interrupt(call, signal)) ||
        (call->listener.signal && call->listener.signal(call->listener.context, signal)))
        return;
    if (ends) {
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
    hp_time cancel_by = HP_MIN(call->acknowledge_by, call->stop_by);
    struct hp_error error = { 0 };

    if (now >= call->accept_by && request_is_unread(call))
        hp_fail(&error, HP__CODE__ORIGIN_LOST, "the agent on %s, which makes the call, is stopped",
                hp_host_name());
    else if (now >= HP_MIN(cancel_by, call->timeout_by))
        hp_fail(&error, now >= cancel_by ? HP__CODE__CANCELLED : HP__CODE__TIMEOUT,
                "the agent on %s does not answer", hp_host_name());
    else if (call->inlet.error)
        hp_fail(&error, HP__CODE__STOPPED, "cannot read stdin: %s", strerror(call->inlet.error));
    if (now >= call->accept_by)
        call->accept_by = HP_NEVER;
    if (error.code == HP__CODE__NONE)
        return;
    shutdown(call->fd, SHUT_WR); /* The agent drops a request that it reads after this. */
    hp_call_give_up(call, &error, request_is_unread(call) ? HP__OUTCOME__NOT_STARTED : HP__OUTCOME__UNKNOWN);
}

static hp_time next_deadline(const struct hp_call *call)
{
    hp_time times[] = { call->accept_by, call->acknowledge_by, call->stop_by, call->timeout_by,
                        call->explain_wait_at };
    hp_time first = HP_NEVER;

    for (size_t i = 0; i < HP_COUNT(times); i++)
        first = HP_MIN(first, times[i]);
    return first;
}

static void prepare_to_wait(struct hp_call *call)
{
    if (call->explain_wait_at != HP_NEVER && hp_clock() >= call->explain_wait_at) {
        call->explain_wait_at = HP_NEVER;
        hp_say("the signal was passed on, and the command is still running; a second one ends it");
        hp_outlets_flush();
    }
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
        hp_time deadline = next_deadline(call);
        hp_time wake_at = call->listener.result ? call->wait.deadline : hp_display_progress(&call->display);
        struct pollfd fds[] = {
            { .fd = call->fd, .events = (short)(POLLIN | (backlog ? POLLOUT : 0)) },
            { .fd = hp_signals_take_over(), .events = POLLIN },
            hp_inlet_poll(&call->inlet, &deadline),
            hp_outlet_poll(HP_STDOUT),
            hp_outlet_poll(HP_STDERR),
            call->interrupted_at == 0 ? hp_prompter_poll() : (struct pollfd){ .fd = -1 },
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
        if (fds[5].revents && !call->done && !fds[1].revents)
            hp_prompter_serve();
        else if (!call->done && !fds[0].revents)
            check_deadlines(call);
    }
}

static void try_agent(struct hp_call *call, bool has_stdin, int tries)
{
    struct hp_rendezvous rendezvous;
    struct hp_error error = { 0 };

    call->retry = call->done = call->heard = call->unsent = false;
    call->fd = hp_own_agent_connect(call->line, tries == 1, &rendezvous, &error);
    if (call->fd >= 0) {
        hp_log(HP_TOPIC(CALL, 2), "connected to this host's agent");
        call->agent = hp_call_link_new(call);
        const struct hp_supply *supply = call->listener.supply;
        hp_request_send(call->line, &rendezvous, has_stdin, supply ? supply->size : 0, call->agent);
        converse(call);
        hp_link_free(call->agent);
    }
    if (call->retry && call->display.interrupted)
        hp_signals_die_of(call->display.interrupted);
    if (call->retry && tries == MOST_AGENTS)
        hp_fail(&error, HP__CODE__LOCAL, "each agent here ends as soon as it has started");
    if (error.code != HP__CODE__NONE)
        hp_call_give_up(call, &error, HP__OUTCOME__NOT_STARTED);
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
    hp_saved_trace_close(call->trace, call->line);
    if (uses_display(call))
        hp_display_end(display);
    hp_outlets_drain();
    for (enum hp_stream stream = HP_STDOUT; stream <= HP_STDERR; stream++) {
        if (hp_outlet_error(stream) == 0 || hp_outlet_error(stream) == EPIPE || !minds(call, stream))
            continue;
        hp_say("cannot write the command's output: %s", strerror(hp_outlet_error(stream)));
        hp_outlets_drain();
        display->status = HP_EXIT_FAILURE;
        break;
    }
    if (display->failed && !call->hydra_told)
        hp_launcher_call_failed(&call->line->words, call->may_have_started);
    /* Nothing tells us whether a command that exits with 0 now has finished its work. */
    if (display->interrupted && !display->failed &&
        (display->signal == display->interrupted || display->status == 0))
        hp_signals_die_of(display->interrupted);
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
        .display.line = line,
        .trace = listener && listener->saved_trace ? listener->saved_trace : &(struct hp_saved_trace){ 0 },
        .hosts = hp_alloc(HP_MAX(line->hosts.count, 1) * sizeof *call.hosts),
        .window = hp_output_window(line->hosts.count),
        .read_size = FIRST_READ_SIZE,
        .acknowledge_by = HP_NEVER,
        .stop_by = HP_NEVER,
        .explain_wait_at = HP_NEVER,
    };

    if (settings->bootstrap == HP_BOOTSTRAP_LOCAL && line->hosts.count > MOST_LOCAL_HOSTS)
        hp_fatal(
            "with bootstrap = local each host is three processes here, so there can be at most %d, not %zu",
            MOST_LOCAL_HOSTS, line->hosts.count);
    if (!call.listener.trace && !call.listener.event)
        hp_log_open(line);
    if (uses_display(&call))
        hp_display_begin(&call.display);
    if (has_stdin && line->window > 0 && line->window < line->hosts.count)
        hp_inlet_read_whole(&call.inlet);
    call.accept_by = hp_clock() + settings->start_timeout;
    /* With a window, each host's time begins at its turn. */
    call.timeout_by = settings->timeout > 0 && line->window == 0
                          ? hp_clock() + settings->timeout + time_to_stop(&call)
                          : HP_NEVER;
    for (int tries = 1; tries == 1 || (call.retry && tries <= MOST_AGENTS); tries++)
        try_agent(&call, has_stdin, tries);
    return finish(&call);
}
