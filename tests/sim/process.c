/* A command. It exits only once it has had all of its input and signals, so that a loss shows as a hang. */
#include <signal.h>
#include <stdlib.h>

#include "tests/sim/workload.h"

struct process {
    struct task task;
    struct hp_command *command;
    struct trial *trial;
    struct call *nested;
    hp_time began_at, dies_at;
    size_t signals;
    bool announced, input_done, wants_login;
};

static size_t share_due(const struct process *process, size_t length)
{
    hp_time age = now() - process->began_at, duration = process->trial->call->plan.duration;

    return age >= duration ? length : length * (size_t)age / (size_t)duration;
}

/* Returns whether all has been written. */
static bool write_output(struct process *process, enum hp_stream stream)
{
    struct trial *trial = process->trial;
    size_t total = trial->call->plan.lengths[stream];
    size_t due = share_due(process, total) - trial->written[stream];
    size_t length = HP_MIN(due, hp_command_room(process->command, stream));

    content_add(hp_command_output(process->command, stream), trial, stream, trial->written[stream], length);
    trial->written[stream] += length;
    return trial->written[stream] == total;
}

/* Returns whether there will be no more input. */
static bool echo_input(struct process *process)
{
    struct trial *trial = process->trial;
    const struct plan *plan = &trial->call->plan;
    size_t *echoed = &trial->written[HP_STDOUT];
    bool ended;

    if (process->input_done)
        return true;
    const struct hp_buffer *input = hp_command_input(process->command, &ended);
    size_t length = HP_MIN(input->length, hp_command_room(process->command, HP_STDOUT));
    content_check(trial, HP_STDIN, *echoed, input->bytes, length);
    hp_buffer_add(hp_command_output(process->command, HP_STDOUT), input->bytes, length);
    hp_command_read(process->command, length);
    *echoed += length;
    if (plan->is_copy ? *echoed == plan->input_length : ended && input->length == 0) {
        if (*echoed != plan->input_length)
            trial_violation(trial, "its input ended after %zu bytes of %zu", *echoed, plan->input_length);
        process->input_done = true;
    } else if (plan->closes_input && *echoed >= plan->input_length / 2) {
        hp_command_input_closed(process->command);
        process->input_done = true;
    }
    return process->input_done;
}

static void cease(struct process *process)
{
    process->trial->running = false;
    if (process->nested)
        call_end(process->nested);
}

static void finish(struct process *process, uint32_t status, uint32_t signal)
{
    cease(process);
    process->trial->status = status;
    process->trial->signal = signal;
    hp_command_exited(process->command, status, signal);
    hp_command_output_ended(process->command);
}

static void work(struct process *process)
{
    const struct plan *plan = &process->trial->call->plan;
    bool done = plan->input_length > 0 ? echo_input(process) : write_output(process, HP_STDOUT);

    done &= write_output(process, HP_STDERR);
    hp_command_wrote(process->command);
    done &= process->signals == plan->signals && (!process->nested || process->nested->ended);
    if (done && plan->ending == COMPLETES && now() >= process->began_at + plan->duration)
        finish(process, plan->same_output ? 0 : (uint32_t)random_below(256), 0);
    else
        hp_timer_by(&process->task.timer, now() + plan->pace);
}

/* A shepherd finds that the rc files have changed. By then the pipe has taken input, and been closed. */
static void send_back(struct process *process)
{
    if (hp_timer_reached(&process->task.timer, process->began_at + 100 * HP_MILLISECOND)) {
        hp_command_refused(process->command,
                           &(struct hp_error){ HP__CODE__RELOGIN, "the rc files have changed" });
        return;
    }
    hp_command_read(process->command, hp_command_input(process->command, &(bool){ false })->length);
    if (one_in(4))
        hp_command_input_closed(process->command);
}

static void step(void *item)
{
    struct process *process = item;

    if (process->wants_login) {
        send_back(process);
        return;
    }
    if (process->trial->refused) {
        hp_command_refused(process->command, &(struct hp_error){ HP__CODE__SPAWN, "no such directory" });
        return;
    }
    if (!process->announced)
        hp_command_started(process->command);
    process->announced = true;
    if (process->trial->running && hp_timer_reached(&process->task.timer, process->dies_at))
        finish(process, 0, SIGTERM);
    else if (process->trial->running)
        work(process);
}

static struct call *nest(struct trial *parent, const Hp__Job *job)
{
    struct plan plan = parent->call->plan;
    char *rest;

    plan.from = parent->host;
    plan.first = random_below(world.host_count);
    plan.count = 1 + random_below(HP_MIN(world.host_count, 4));
    plan.at = now() + HP_MILLISECOND;
    plan.nests = false;
    struct call *call = call_add(plan);
    call->parent = parent;
    call->parent_seat =
        strtoull(hp_variable(job->environment, job->n_environment, "HPROXY_PARENT"), &rest, 16);
    call->parent_command = strtoull(rest + 1, &rest, 16);
    call->parent_agent = (uint32_t)strtoul(rest + 1, NULL, 10);
    return call;
}

void *process_spawn(void *context, struct hp_command *command, const Hp__Job *job, struct hp_error *error)
{
    struct agent *agent = context;
    struct trial *trial = trial_of(job->start->command, agent->host);
    const struct plan *plan = &trial->call->plan;

    judge_start(trial);
    trial->refused = plan->spawns_may_fail && one_in(3);
    if (trial->refused && one_in(2)) {
        hp_fail(error, HP__CODE__SPAWN, "cannot fork");
        return NULL;
    }
    struct process *process = hp_alloc(sizeof *process);
    task_init(&process->task, agent, step, process);
    process->command = command;
    process->trial = trial;
    process->began_at = now();
    process->dies_at = HP_NEVER;
    process->wants_login = plan->spawns_may_fail && !trial->refused && !trial->sent_back;
    trial->sent_back |= process->wants_login;
    trial->ran = trial->running = !trial->refused && !process->wants_login;
    if (trial->ran && plan->nests && trial == trial->call->trials)
        process->nested = nest(trial, job);
    hp_timer_by(&process->task.timer, now() + HP_MILLISECOND);
    return process;
}

void process_wake(void *item)
{
    struct process *process = item;

    hp_timer_soon(&process->task.timer);
}

void process_control(void *item, uint8_t order)
{
    struct process *process = item;
    struct trial *trial = process->trial;
    const struct call *call = trial->call;

    if (order == HP_CONTROL_STOP || (order == SIGTERM && call->interrupted)) {
        if (order == HP_CONTROL_STOP && trial->running && !trial->stopped) {
            judge_stop(trial);
            trial->stopped = true;
            trial->stopped_at = now();
        }
        hp_time longest = order == SIGTERM ? call->plan.checkpoint : HP_SECOND;
        process->dies_at = HP_MIN(process->dies_at, now() + random_time(0, longest));
    } else if (process->signals == call->signals_sent || order != content_signal(call, process->signals++)) {
        trial_violation(trial, "it got signal %d out of turn", order);
    }
    process_wake(process);
}

void process_release(void *item)
{
    struct process *process = item;

    if (process->trial->running && !process->trial->stopped)
        judge_release(process->trial);
    cease(process);
    hp_timer_cancel(&process->task.timer);
    free(process);
}
