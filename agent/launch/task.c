#include "agent/launch/task.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "agent/launch/private.h"
#include "agent/place/summary.h"
#include "agent/spawn/executable.h"
#include "agent/spawn/sweep.h"
#include "system/os.h"

struct hp_crew hp_crew;

static struct hp_channel client;
static int signals;
static struct event *sweeper; /* NULL unless we are ending the ranks. */
static hp_time kill_at;

struct hp_buffer *hp_crew_outbox(void)
{
    return &client.outbox;
}

void hp_crew_tell(const Hp__Message *message)
{
    hp_wire_add_message(&client.outbox, message);
}

void hp_crew_fail(const struct hp_local_rank *rank, uint32_t status, uint32_t signal, const char *what)
{
    Hp__RankFailure failure = HP__RANK_FAILURE__INIT;

    if (hp_crew.stopping)
        return;
    hp_crew.stopping = true;
    hp_crew.status = HP_MAX(hp_crew.status, EXIT_FAILURE); /* So the shepherd sweeps after us. */
    failure.rank = rank->number;
    failure.status = status;
    failure.signal = signal;
    failure.what = (char *)what;
    hp_crew_tell(HP_MESSAGE(RANK_FAILURE, rank_failure, &failure));
}

int hp_crew_enter_barrier(const struct hp_local_rank *rank, const char *value, struct hp_error *error)
{
    static bool has_met;

    if (!has_met)
        hp_node_keys_put();
    has_met = true;
    return hp_space_enter(hp_crew.space, rank->local, value, error);
}

static bool spare_none(pid_t pid, const void *context)
{
    (void)pid;
    (void)context;
    return false;
}

static void on_sweep(int fd, short what, void *item)
{
    (void)fd;
    (void)what;
    (void)item;
    if (hp_sweep_goes_on(kill_at, spare_none, NULL))
        hp_event_after(sweeper, HP_SWEEP_EVERY);
    else
        hp_event_free(&sweeper);
}

/* The shepherd could do this, but would kill us too, with output that a slow reader has yet to take. */
static void end_ranks(void)
{
    hp_crew.stopping = true;
    if (sweeper || !hp_crew.space || hp_sweep(SIGTERM, spare_none, NULL) == 0)
        return;
    kill_at = hp_clock() + hp_crew.setup->kill_grace;
    sweeper = hp_event_new(-1, 0, on_sweep, NULL);
    hp_event_after(sweeper, HP_MILLISECOND);
}

void hp_crew_take_signals(void)
{
    for (struct signalfd_siginfo signal; read(signals, &signal, sizeof signal) == sizeof signal;) {
        int number = (int)signal.ssi_signo;
        hp_crew.stopping |= hp_control_ends_command((uint8_t)number);
        if (number == SIGTERM &&
            (pid_t)signal.ssi_pid != getppid()) /* The shepherd tells the ranks itself. */
            end_ranks();
        else if (number != SIGTERM && number != SIGCHLD)
            hp_ranks_signal(number);
    }
}

static void on_signal(int fd, short what, void *item)
{
    (void)fd;
    (void)what;
    (void)item;
    hp_crew_take_signals();
    hp_ranks_reap();
}

static void watch_signals(void)
{
    static const int numbers[] = { SIGCHLD, SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2 };
    sigset_t watched;

    sigemptyset(&watched);
    for (size_t i = 0; i < HP_COUNT(numbers); i++)
        sigaddset(&watched, numbers[i]);
    signals = signalfd(-1, &watched, SFD_NONBLOCK | SFD_CLOEXEC);
    sigaddset(&watched, SIGPIPE);
    sigprocmask(SIG_SETMASK, &watched, NULL);
    event_add(hp_event_new(signals, EV_READ, on_signal, NULL), NULL);
}

static void prepare(const Hp__Setup *setup)
{
    struct hp_error topology_error = { 0 }, program_error = { 0 };
    struct hp_buffer topology = { 0 };
    Hp__Ready ready = HP__READY__INIT;

    hp_crew.setup = hp_message_copy(setup);
    hp_environment_build();
    if (setup->wants_topology)
        hp_topology_summarize(&topology, &topology_error);
    if (setup->n_argv > 0)
        hp_crew.program = hp_executable_find(setup->argv[0], hp_crew.environment.at, &(struct hp_error){ 0 });
    if (setup->n_argv > 0 && !hp_crew.program)
        hp_fail(&program_error, HP__CODE__PROGRAM, "there is no %s on your PATH%s", setup->argv[0],
                access(setup->argv[0], X_OK) == 0 ? "; write ./ before it" : "");
    else if (hp_crew.program && access(hp_crew.program, X_OK) < 0)
        hp_executable_blame(hp_crew.program, hp_crew.environment.at, errno, &program_error);

    Hp__Failure failure = hp_error_pack(&topology_error), missing = hp_error_pack(&program_error);
    ready.topology = (ProtobufCBinaryData){ .data = topology.bytes, .len = topology.length };
    ready.failure = failure.code != HP__CODE__NONE ? &failure : NULL;
    ready.missing = missing.code != HP__CODE__NONE ? &missing : NULL;
    hp_crew_tell(HP_MESSAGE(READY, ready, &ready));
    hp_buffer_free(&topology);
}

static void send_to_meeting(void *context, const Hp__Message *message)
{
    (void)context;
    hp_crew_tell(message);
}

static void on_released(void *context, size_t local, const struct hp_error *failure)
{
    (void)context;
    hp_pmi_port_release(&hp_crew.ranks[local], failure);
    hp_oob_port_release(&hp_crew.ranks[local], failure);
}

static void muster(const Hp__Plan *plan, uint32_t host_number)
{
    static const struct hp_space_owner owner = { .send = send_to_meeting, .released = on_released };
    uint32_t *numbers = hp_alloc(plan->n_rank_hosts * sizeof *numbers);

    for (uint32_t rank = 0; rank < plan->n_rank_hosts; rank++)
        if (plan->rank_hosts[rank] == host_number)
            numbers[hp_crew.count++] = rank;
    hp_crew.host_number = host_number;
    hp_crew.ranks = hp_alloc(hp_crew.count * sizeof *hp_crew.ranks);
    for (size_t i = 0; i < hp_crew.count; i++)
        hp_crew.ranks[i] = (struct hp_local_rank){ .number = numbers[i], .local = i };
    hp_crew.space = hp_space_new(numbers, hp_crew.count, plan->n_rank_hosts, &owner, NULL);
    if (*plan->process_mapping)
        hp_space_define(hp_crew.space, "PMI_process_mapping", plan->process_mapping);
    free(numbers);
}

static void begin(const Hp__Plan *plan)
{
    const char *place = getenv(HP_PLACE_VARIABLE);
    int32_t host_number = plan->host_numbers[place ? strtoul(place, NULL, 10) : 0];

    hp_crew.plan = hp_message_copy(plan);
    if (host_number < 0 || hp_crew.stopping)
        return;
    muster(plan, (uint32_t)host_number);
    hp_ranks_start();
}

static void obey(void *context, const struct hp_frame *frame, const Hp__Message *message)
{
    (void)context;
    if (!message && frame->stream == HP_STDIN)
        hp_input_take(frame);
    else if (!message)
        hp_output_refuse(frame->stream);
    else if (message->body_case == HP__MESSAGE__BODY_SETUP)
        prepare(message->setup);
    else if (message->body_case == HP__MESSAGE__BODY_PLAN)
        begin(message->plan);
    else if (message->body_case == HP__MESSAGE__BODY_END_RANKS)
        end_ranks();
    else if (hp_crew.space)
        hp_space_receive(hp_crew.space, message);
}

static void on_client(void *item)
{
    (void)item;
    hp_wire_read(&client.inbox, obey, NULL);
    hp_crew.stopping |= client.ended; /* With ranks running, the shepherd has lost its agent too. */
}

/* What our ranks have left in the background must still end if a rank elsewhere fails. The client ends our
 * stdin once every host is done. */
static bool awaits_verdict(void)
{
    static bool told;

    if (!told && !hp_crew.stopping && hp_sweep(0, spare_none, NULL) > 0) {
        told = true;
        hp_output_say_done();
    }
    return told && !hp_crew.stopping;
}

static bool is_done(void)
{
    bool output_is_out = hp_output_tend();

    hp_channel_flush(&client);
    return (hp_crew.plan || hp_crew.stopping) && hp_crew.running == 0 && !sweeper && output_is_out &&
           !awaits_verdict() && client.outbox.length == 0;
}

int hp_launch_main(char **argv)
{
    (void)argv;
    hp_loop_open();
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    watch_signals();
    hp_channel_open(&client, STDIN_FILENO, STDOUT_FILENO, on_client, NULL);
    hp_output_open(STDERR_FILENO);
    while (!is_done())
        event_base_loop(hp_agent.loop, EVLOOP_ONCE);
    return hp_crew.stopping && !hp_crew.space ? EXIT_FAILURE : hp_crew.status;
}
