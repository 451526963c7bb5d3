/* Plays a launch's barriers over simulated trees, and counts their rounds. With every link equally slow, a
 * barrier must take one trip up the tree and one down, however many hosts there are.
 *
 * The commands here take the place of ../process.c: each is a host's space, with one rank. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "protocol/launch/meeting.h"
#include "protocol/launch/space.h"
#include "protocol/launch/wire.h"
#include "tests/sim/network.h"
#include "tests/sim/schedule.h"
#include "tests/sim/workload.h"

#define ROUND HP_MILLISECOND
#define TREE_SETTLES_BY (60 * HP_SECOND)
enum { BARRIERS = 5, MOST_PUTS = 32 };

struct process {
    struct task task;
    struct hp_command *command;
    struct hp_space *space;
    struct hp_buffer inbox;
    uint32_t rank;
    size_t entered, passed;
};

static struct {
    size_t size;
    struct hp_link *link;
    struct hp_buffer *inboxes;
    struct hp_meeting meeting;
    size_t passes;
    hp_time longest;
} launch;

/* All ranks enter at once, and long after the barrier before. */
static hp_time time_of(size_t barrier)
{
    return TREE_SETTLES_BY + (hp_time)barrier * 100 * ROUND;
}

static bool puts_a_key(size_t rank)
{
    return rank % (launch.size / MOST_PUTS + 1) == 0;
}

static void send_up(void *context, const Hp__Message *message)
{
    struct process *process = context;

    hp_wire_add_message(hp_command_output(process->command, HP_STDOUT), message);
    hp_command_wrote(process->command);
}

static void on_released(void *context, size_t local, const struct hp_error *failure)
{
    struct process *process = context;
    char key[24];

    for (size_t rank = 0; rank < launch.size; rank++) {
        if (!puts_a_key(rank))
            continue;
        snprintf(key, sizeof key, "%zu", rank);
        const char *value = hp_space_get(process->space, local, key);
        if (failure || !value || strtoul(value, NULL, 10) != process->passed)
            violation("rank %u lacks the key of rank %zu", process->rank, rank);
    }
    launch.longest = HP_MAX(launch.longest, now() - time_of(process->passed));
    process->passed++;
    launch.passes++;
}

static void take_broadcast(void *space, const struct hp_frame *frame, const Hp__Message *message)
{
    (void)frame;
    hp_space_receive(space, message);
}

static void enter(struct process *process)
{
    struct hp_error error = { 0 };
    char key[24], value[24];

    snprintf(key, sizeof key, "%u", process->rank);
    snprintf(value, sizeof value, "%zu", process->entered++);
    if ((puts_a_key(process->rank) && hp_space_put(process->space, 0, key, value, &error) < 0) ||
        hp_space_enter(process->space, 0, NULL, &error) < 0)
        violation("%s", error.why);
}

static void step(void *item)
{
    struct process *process = item;
    const struct hp_buffer *input = hp_command_input(process->command, &(bool){ false });

    hp_command_started(process->command);
    hp_buffer_add(&process->inbox, input->bytes, input->length);
    hp_command_read(process->command, input->length);
    hp_wire_read(&process->inbox, take_broadcast, process->space);
    if (process->entered > process->passed ||
        !hp_timer_reached(&process->task.timer, time_of(process->passed)))
        return;
    world.counts_cpu = process->passed < BARRIERS;
    if (process->passed < BARRIERS) {
        enter(process);
    } else {
        hp_command_exited(process->command, 0, 0);
        hp_command_output_ended(process->command);
    }
}

void *process_spawn(void *context, struct hp_command *command, const Hp__Job *job, struct hp_error *error)
{
    static const struct hp_space_owner owner = { .send = send_up, .released = on_released };
    struct agent *agent = context;
    struct process *process = hp_alloc(sizeof *process);

    (void)job;
    (void)error;
    process->command = command;
    process->rank = (uint32_t)agent->host->index - 1;
    process->space = hp_space_new(&process->rank, 1, launch.size, &owner, process);
    task_init(&process->task, agent, step, process);
    process_wake(process);
    return process;
}

void process_wake(void *item)
{
    hp_timer_soon(&((struct process *)item)->task.timer);
}

void process_control(void *item, uint8_t order)
{
    violation("rank %u got order %d", ((struct process *)item)->rank, order);
}

void process_release(void *item)
{
    struct process *process = item;

    hp_timer_cancel(&process->task.timer);
    hp_space_free(process->space);
    hp_buffer_free(&process->inbox);
    free(process);
}

static void meet(void *context, const struct hp_frame *frame, const Hp__Message *message)
{
    struct hp_buffer all = { 0 };

    (void)context;
    (void)frame;
    hp_meeting_receive(&launch.meeting, "", message, &all, &(struct hp_error){ 0 });
    if (all.length > 0)
        hp_link_send(launch.link, &(struct hp_frame){ HP_FRAME_DATA, HP_STDIN, 0, 0, all.bytes, all.length },
                     NULL);
    hp_buffer_free(&all);
}

static void on_frame(void *owner, const struct hp_frame *frame, const Hp__Message *message,
                     struct hp_path *path)
{
    (void)owner;
    (void)path;
    if (message && message->body_case == HP__MESSAGE__BODY_DONE) {
        hp_link_free(launch.link);
    } else if (frame->type == HP_FRAME_DATA) {
        hp_buffer_add(&launch.inboxes[frame->id], frame->payload, frame->length);
        hp_wire_read(&launch.inboxes[frame->id], meet, NULL);
    }
}

static void serve(struct socket *socket)
{
    struct hp_strings hosts = { 0 };
    Hp__Request request = HP__REQUEST__INIT;

    for (size_t i = 1; i <= launch.size; i++)
        hp_strings_add(&hosts, world.hosts[i].name);
    request.hosts = hosts.at;
    request.n_hosts = hosts.count;
    request.settings = world.settings.at;
    request.n_settings = world.settings.count;
    request.has_stdin = socket->flowing = true;
    socket_carry(socket, hp_link_new(NULL, NULL));
    hp_node_serve(socket->task.agent->node, socket->link, &request);
    hp_strings_free(&hosts);
}

static size_t depth_for(size_t hosts, size_t fanout)
{
    size_t depth = 0;

    for (size_t held = 0, level = fanout; held < hosts; held += level, level *= fanout)
        depth++;
    return depth;
}

static void play_launch(size_t hosts, size_t fanout)
{
    static const struct service service = { .accept = client_accept, .greeted = serve };
    static const struct hp_link_owner callbacks = { .received = on_frame };

    launch.size = launch.meeting.hosts = hosts;
    launch.inboxes = hp_alloc(hosts * sizeof *launch.inboxes);
    launch.link = hp_link_new(&callbacks, NULL);
    world.latency = ROUND;
    schedule_build_hosts(hosts + 1);
    hp_strings_take(&world.settings, hp_format("fanout=%zu", fanout));
    struct socket *socket = &connection_new(&service, NULL, world.hosts, world.hosts)->near;
    socket->flowing = true;
    socket_carry(socket, launch.link);
    schedule_play_out();

    size_t depth = depth_for(hosts, fanout), rounds = (size_t)(launch.longest / ROUND);
    printf("%5zu hosts, %zu deep: %2zu rounds a barrier; the origin used %.1f us of CPU a host\n", hosts,
           depth, rounds, (double)world.first_host_cpu / (double)(hosts * BARRIERS));
    if (launch.passes != hosts * BARRIERS || rounds != 2 * depth)
        violation("wanted %zu passes in %zu rounds, got %zu in %zu", hosts * BARRIERS, 2 * depth,
                  launch.passes, rounds);
}

int main(void)
{
    static const struct {
        size_t hosts, fanout;
    } trees[] = { { 2, 32 }, { 32, 32 }, { 33, 32 }, { 1000, 32 }, { 14, 2 }, { 1100, 32 }, { 100, 2 } };
    int status = 0;

    setvbuf(stdout, NULL, _IOLBF, 0);
    for (size_t i = 0; i < HP_COUNT(trees) && status == 0; i++) {
        if (fork() == 0) { /* A world is played once. */
            play_launch(trees[i].hosts, trees[i].fanout);
            return EXIT_SUCCESS;
        }
        if (wait(&status) < 0) {
            perror("simulate-barrier: no child");
            return EXIT_FAILURE;
        }
    }
    return status == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
