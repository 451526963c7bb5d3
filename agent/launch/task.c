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
#include "agent/place/identity.h"
#include "agent/place/summary.h"
#include "agent/spawn/executable.h"
#include "agent/spawn/termination.h"
#include "system/os.h"

struct hp_crew hp_crew;

static struct hp_channel client;
static int signals;
static struct event *sweeper;
static bool awaits_descendants; /* They have been told to end, and some have yet to. */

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

static struct hp_termination termination = { .spare = spare_none };

/* Once a signal has ended the ranks, and all that were acting on it, the rest get TERM, but no KILL. */
static void sweep(void)
{
    bool had_killed = termination.killed;
    hp_time due = HP_NEVER;

    if (hp_crew.interrupted && hp_crew.running == 0 && !termination.begun) {
        awaits_descendants = hp_signal_is_being_handled(hp_crew.interrupted, hp_ranks_have_group, NULL);
        if (!awaits_descendants)
            hp_termination_begin(&termination, HP_NEVER);
    }
    if (termination.begun)
        awaits_descendants = hp_termination_goes_on(&termination, &due);
    if (termination.killed && !had_killed)
        hp_crew_tell(HP_BARE(KILLED, killed));
    hp_event_at(sweeper, due);
}

static void on_sweeper(int fd, short what, void *item)
{
    (void)fd;
    (void)what;
    (void)item;
    sweep();
}

/* The shepherd could do this, but would kill us too, with output that a slow reader has yet to take. */
static void end_ranks(void)
{
    hp_crew.stopping = true;
    hp_termination_begin(&termination, hp_crew.space ? hp_crew.setup->kill_grace : 0);
    sweep();
}

static void pass_on(int signal)
{
    if (hp_control_ends_command((uint8_t)signal)) {
        hp_crew.interrupted = signal;
        hp_crew.stopping |= !hp_crew.space;
    }
    hp_ranks_signal(signal == SIGTSTP ? SIGSTOP : signal); /* Without a terminal, TSTP would stop nothing. */
}

void hp_crew_take_signals(void)
{
    for (struct signalfd_siginfo signal; read(signals, &signal, sizeof signal) == sizeof signal;) {
        int number = (int)signal.ssi_signo;
        bool is_callers = signal.ssi_code == SI_QUEUE;
        if (is_callers || (number != SIGTERM && number != SIGCHLD && number != SIGCONT))
            pass_on(number);
        else if (number == SIGTERM && (pid_t)signal.ssi_pid == getppid())
            hp_crew.stopping = true; /* The shepherd's sweep, which reaches the ranks by itself. */
        else if (number == SIGTERM)
            end_ranks();
    }
}

static void on_signal(int fd, short what, void *item)
{
    (void)fd;
    (void)what;
    (void)item;
    hp_crew_take_signals();
    hp_ranks_reap();
    sweep();
}

static void watch_signals(void)
{
    static const int numbers[] = { SIGCHLD, SIGINT,  SIGTERM, SIGHUP, SIGQUIT,
                                   SIGUSR1, SIGUSR2, SIGTSTP, SIGCONT };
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
    ready.identity = hp_host_identity();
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
    return (hp_crew.plan || hp_crew.stopping) && hp_crew.running == 0 && !awaits_descendants &&
           output_is_out && !awaits_verdict() && client.outbox.length == 0;
}

int hp_launch_main(char **argv)
{
    (void)argv;
    hp_loop_open();
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    sweeper = hp_event_new(-1, 0, on_sweeper, NULL);
    watch_signals();
    hp_channel_open(&client, STDIN_FILENO, STDOUT_FILENO, on_client, NULL);
    hp_output_open(STDERR_FILENO);
    while (!is_done())
        event_base_loop(hp_agent.loop, EVLOOP_ONCE);
    return hp_crew.stopping && !hp_crew.space ? EXIT_FAILURE : hp_crew.status;
}
