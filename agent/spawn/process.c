#include "agent/spawn/process.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent/agent.h"
#include "agent/spawn/pool.h"
#include "system/os.h"

struct process {
    struct hp_command *command;
    struct hp_shepherd *shepherd;
    struct event *pipes[3]; /* By stream; NULL once closed. */
    bool widened[3];
    bool started, stopping;
    bool swept; /* Nothing is left that we would wait for. */
};

/* A pipe that fills up is a stream's, and deserves fewer, larger transfers. */
static void widen_if_full(struct process *process, enum hp_stream stream, ssize_t moved)
{
    if (moved < HP_DEFAULT_PIPE_SIZE / 2 || process->widened[stream])
        return;
    process->widened[stream] = true;
    hp_widen_pipe(event_get_fd(process->pipes[stream]));
}

/* As under ssh, output ends when both streams have. */
static void check_output_end(struct process *process)
{
    if (process->started && !process->pipes[HP_STDOUT] && !process->pipes[HP_STDERR])
        hp_command_output_ended(process->command);
}

static void read_output(struct process *process, enum hp_stream stream)
{
    /* After a stop, a detached process may hold the pipe for ever: take what is in it, and close it. */
    bool last_call = process->stopping && process->swept;
    size_t room;

    while (process->pipes[stream] && (room = hp_command_room(process->command, stream)) > 0) {
        size_t most = HP_MIN(room, process->widened[stream] ? HP_STREAMING_PIPE_SIZE : HP_DEFAULT_PIPE_SIZE);
        ssize_t got = hp_read_some(event_get_fd(process->pipes[stream]),
                                   hp_command_output(process->command, stream), most);
        if (got > 0)
            hp_command_wrote(process->command);
        widen_if_full(process, stream, got);
        if (got == 0 || (got < (ssize_t)most && last_call) || (got < 0 && errno != EAGAIN))
            hp_event_close(&process->pipes[stream]);
        if (!last_call)
            break;
    }
    hp_event_want(process->pipes[stream], hp_command_room(process->command, stream) > 0);
    check_output_end(process);
}

static void write_input(struct process *process)
{
    bool ended;
    const struct hp_buffer *input = hp_command_input(process->command, &ended);
    int fd = event_get_fd(process->pipes[HP_STDIN]);
    ssize_t written = input->length > 0 ? write(fd, input->bytes, input->length) : 0;

    if (written < 0 && errno != EAGAIN) {
        hp_event_close(&process->pipes[HP_STDIN]);
        hp_command_input_closed(process->command);
        return;
    }
    if (written > 0)
        hp_command_read(process->command, (size_t)written);
    widen_if_full(process, HP_STDIN, written);
    if (input->length == 0 && ended)
        hp_event_close(&process->pipes[HP_STDIN]);
    hp_event_want(process->pipes[HP_STDIN], input->length > 0);
}

static void on_pipe(int fd, short what, void *item)
{
    struct process *process = item;
    const struct event *stdout_pipe = process->pipes[HP_STDOUT];

    if (what & EV_WRITE)
        write_input(process);
    else
        read_output(process, stdout_pipe && event_get_fd(stdout_pipe) == fd ? HP_STDOUT : HP_STDERR);
}

static void watch_outputs(struct process *process)
{
    for (enum hp_stream stream = HP_STDOUT; stream <= HP_STDERR; stream++) {
        hp_event_want(process->pipes[stream], hp_command_room(process->command, stream) > 0);
        if (process->pipes[stream] && process->stopping && process->swept)
            event_active(process->pipes[stream], EV_READ, 0);
    }
}

void hp_process_wake(void *item)
{
    struct process *process = item;

    watch_outputs(process);
    if (process->pipes[HP_STDIN])
        event_active(process->pipes[HP_STDIN], EV_WRITE, 0);
}

static void exited(struct process *process, int wait_status)
{
    process->started = true;
    if (WIFSIGNALED(wait_status))
        hp_command_exited(process->command, 0, (uint32_t)WTERMSIG(wait_status));
    else
        hp_command_exited(process->command, (uint32_t)WEXITSTATUS(wait_status), 0);
    read_output(process, HP_STDOUT);
    read_output(process, HP_STDERR);
}

static void on_news(void *item, const Hp__Message *message)
{
    struct process *process = item;

    if (!message) {
        process->shepherd = NULL;
        process->stopping = process->swept = true;
        hp_command_failed(process->command,
                          &(struct hp_error){ HP__CODE__STOPPED, "its shepherd was killed" });
        exited(process, SIGKILL);
    } else if (message->body_case == HP__MESSAGE__BODY_REFUSAL) {
        struct hp_error error = hp_error_unpack(message->refusal->failure);
        process->shepherd = NULL;
        hp_command_refused(process->command, &error);
    } else if (message->body_case == HP__MESSAGE__BODY_FATE) {
        if (message->fate->failure) {
            struct hp_error error = hp_error_unpack(message->fate->failure);
            hp_command_failed(process->command, &error);
        }
        if (message->fate->alone)
            process->shepherd = NULL;
        process->stopping |= message->fate->swept;
        process->swept = message->fate->swept || message->fate->alone;
        hp_command_measured(process->command, message->fate);
        exited(process, message->fate->wait_status);
    } else {
        process->started = true;
        hp_command_started(process->command);
        check_output_end(process);
    }
}

/* Keeps our end of a new pipe, and adds the command's to `stdio`. */
static int add_pipe(struct process *process, enum hp_stream stream, struct hp_fds *stdio, bool wanted)
{
    int ends[2], ours = stream == HP_STDIN;

    if (pipe2(ends, O_CLOEXEC) < 0)
        return -1;
    stdio->at[stdio->count++] = ends[!ours];
    if (!wanted)
        return close(ends[ours]);
    process->pipes[stream] =
        hp_event_new(ends[ours], stream == HP_STDIN ? EV_WRITE : EV_READ, on_pipe, process);
    return fcntl(ends[ours], F_SETFL, O_NONBLOCK);
}

void *hp_process_spawn(void *context, struct hp_command *command, const Hp__Job *job, struct hp_error *error)
{
    struct process *process = hp_alloc(sizeof *process);
    struct hp_fds stdio = { 0 };
    bool has_first_input = job->start->first_input.len > 0;

    (void)context;
    process->command = command;
    if (add_pipe(process, HP_STDIN, &stdio, job->start->has_stdin || has_first_input) < 0 ||
        add_pipe(process, HP_STDOUT, &stdio, true) < 0 || add_pipe(process, HP_STDERR, &stdio, true) < 0) {
        hp_fail(error, HP__CODE__SPAWN, "cannot make a pipe: %s", strerror(errno));
        hp_fds_close(&stdio);
    } else {
        process->shepherd = hp_shepherd_hire(job, stdio, on_news, process, error);
    }
    if (!process->shepherd) {
        hp_process_release(process);
        return NULL;
    }
    watch_outputs(process);
    hp_event_want(process->pipes[HP_STDIN], has_first_input);
    return process;
}

void hp_process_control(void *item, uint8_t order)
{
    struct process *process = item;

    if (order == HP_CONTROL_CLOSE_STDOUT || order == HP_CONTROL_CLOSE_STDERR) {
        hp_event_close(&process->pipes[order == HP_CONTROL_CLOSE_STDOUT ? HP_STDOUT : HP_STDERR]);
        check_output_end(process);
        return;
    }
    process->stopping |= hp_control_ends_command(order);
    if (process->shepherd)
        hp_shepherd_order(process->shepherd, order);
    watch_outputs(process);
}

void hp_process_release(void *item)
{
    struct process *process = item;
    struct hp_fds outputs = { 0 };

    /* With its pipes closed, a command that prints while it saves its work would die of SIGPIPE. */
    for (enum hp_stream stream = HP_STDOUT; stream <= HP_STDERR; stream++) {
        if (process->shepherd && process->stopping && process->pipes[stream]) {
            outputs.at[outputs.count++] = event_get_fd(process->pipes[stream]);
            hp_event_free(&process->pipes[stream]);
        }
    }
    if (process->shepherd)
        hp_shepherd_release(process->shepherd, outputs);
    for (size_t i = 0; i < HP_COUNT(process->pipes); i++)
        hp_event_close(&process->pipes[i]);
    free(process);
}
