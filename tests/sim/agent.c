/* An agent's process: the real node, in a loop that can be frozen or killed. */
#include <stdlib.h>
#include <time.h>

#include "tests/sim/network.h"
#include "tests/sim/workload.h"

/* Tasks may outlive their agent, so all agents are kept. */
static struct hp_list ended_agents;

static hp_time clock_of(const struct agent *agent)
{
    return now() + agent->host->clock_offset;
}

/* Runs only for the first host, and only if asked, as reading it is slow. */
static hp_time cpu_clock(const struct agent *agent)
{
    struct timespec time = { 0 };

    if (world.counts_cpu && agent->host->index == 0)
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec * HP_SECOND + time.tv_nsec / 1000;
}

static void take_turn(struct agent *agent, struct hp_timer *timer, void (*run)(void *item), void *item)
{
    if (!hp_timer_reached(timer, agent->frozen_until))
        return;
    hp_time cpu_before = cpu_clock(agent);
    hp_node_set_time(agent->node, clock_of(agent));
    run(item);
    world.first_host_cpu += cpu_clock(agent) - cpu_before;
}

static void run_node(void *item)
{
    struct agent *agent = item;

    hp_timer_by(&agent->tick, now() + hp_node_run(agent->node));
    if (hp_node_is_done(agent->node))
        agent_end(agent);
}

static void on_tick(void *item)
{
    struct agent *agent = item;

    take_turn(agent, &agent->tick, run_node, agent);
}

static void on_task(void *item)
{
    struct task *task = item;
    struct agent *agent = task->agent;

    if (agent && agent->node) {
        take_turn(agent, &task->timer, task->run, task->item);
        hp_timer_soon(&agent->tick);
    } else {
        task->run(task->item);
    }
}

void task_init(struct task *task, struct agent *agent, void (*run)(void *item), void *item)
{
    *task = (struct task){ .timer = timer_for(on_task, task), .agent = agent, .run = run, .item = item };
}

static uint64_t draw(void *context)
{
    (void)context;
    return random_bits();
}

static void on_retired(void *context)
{
    const struct agent *agent = context;

    narrate("%s: agent %u retires", agent->host->name, agent->pid);
}

struct agent *agent_new(struct host *host, bool is_logins)
{
    static uint32_t last_pid;
    struct agent *agent = hp_alloc(sizeof *agent);
    const struct hp_io io = {
        .context = agent,
        .random = draw,
        .retired = on_retired,
        .dial = tcp_dial,
        .listen = rdma_listen,
        .probe = tcp_probe,
        .end_probe = tcp_end_probe,
        .log_in = ssh_log_in,
        .open_channel = ssh_open_channel,
        .log_out = ssh_log_out,
        .check = ssh_check,
        .cancel_check = ssh_cancel_check,
        .spawn = process_spawn,
        .wake = process_wake,
        .control = process_control,
        .release = process_release,
    };

    agent->host = host;
    agent->pid = ++last_pid;
    agent->tick = timer_for(on_tick, agent);
    agent->is_logins = is_logins;
    char *socket = hp_format("%u", agent->pid);
    agent->node = hp_node_new(&io, host->name, agent->pid, socket, clock_of(agent));
    free(socket);
    hp_timer_soon(&agent->tick);
    hp_list_append(&host->agents, &agent->entry, agent);
    world.agents_alive++;
    return agent;
}

struct agent *origin_on(struct host *host)
{
    HP_EACH (struct agent, agent, &host->agents, entry)
        if (!agent->is_logins && !hp_node_is_retired(agent->node))
            return agent;
    return agent_new(host, false);
}

struct agent *agent_with_pid(const struct host *host, uint32_t pid)
{
    HP_EACH (struct agent, agent, &host->agents, entry)
        if (agent->pid == pid)
            return agent;
    return NULL;
}

void agent_retire(struct agent *agent, bool force)
{
    if (now() < agent->frozen_until)
        return;
    hp_node_set_time(agent->node, clock_of(agent));
    hp_node_retire(agent->node, force);
    hp_timer_soon(&agent->tick);
}

/* The kernel closes the sockets first, so nothing that the node says while it is freed gets out. */
void agent_end(struct agent *agent)
{
    narrate("%s: agent %u ends", agent->host->name, agent->pid);
    agent->is_ending = true;
    HP_EACH (struct socket, socket, &agent->sockets, entry)
        socket_close(socket);
    hp_node_free(agent->node);
    agent->node = NULL;
    hp_timer_cancel(&agent->tick);
    hp_list_append(&ended_agents, &agent->entry, agent);
    world.agents_alive--;
}
