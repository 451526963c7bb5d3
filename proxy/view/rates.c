#include "proxy/view/rates.h"

#include <stdlib.h>
#include <string.h>

#include "protocol/base/index.h"

#define WORKING_SHARE 0.1 /* Of one CPU. */
#define IDLE_SHARE 0.01

struct job {
    uint64_t id;
    size_t ranks, working;
};

/* A counter that has gone back was reset. */
static double growth(double now, double before)
{
    return now > before ? now - before : 0;
}

static double share(hp_time now, hp_time before, hp_time elapsed)
{
    /* The kernel counts in ticks, and would make a process that has just begun look busier than can be. */
    return growth((double)now, (double)before) / (double)HP_MAX(elapsed, 100 * HP_MILLISECOND);
}

static const Hp__Sample__Command *find_command(const Hp__Sample *sample, const Hp__Sample__Command *wanted)
{
    for (size_t i = 0; sample && i < sample->n_commands; i++)
        if (sample->commands[i]->holder == wanted->holder &&
            sample->commands[i]->began_at == wanted->began_at)
            return sample->commands[i];
    return NULL;
}

/* Processes keep their order, so the search goes on from the last find. */
static const Hp__Sample__Process *find_process(const Hp__Sample__Command *command,
                                               const Hp__Sample__Process *wanted, size_t *place)
{
    for (size_t i = 0; command && i < command->n_processes; i++) {
        const Hp__Sample__Process *process = command->processes[*place];
        *place = (*place + 1) % command->n_processes;
        if (process->pid == wanted->pid && process->began_at == wanted->began_at)
            return process;
    }
    return NULL;
}

static void derive_ranks(Hp__Sample__Command *now, const Hp__Sample__Command *before, hp_time elapsed)
{
    for (size_t i = 0, j = 0; i < now->n_ranks; i++) {
        Hp__Sample__Rank *rank = now->ranks[i];
        while (j < before->n_ranks && before->ranks[j]->number < rank->number)
            j++;
        rank->measured = j < before->n_ranks && before->ranks[j]->number == rank->number;
        if (rank->measured)
            rank->cpu_share = share(rank->cpu_time, before->ranks[j]->cpu_time, elapsed);
    }
}

static void derive_command(Hp__Sample__Command *command, const Hp__Sample *now, const Hp__Sample *before)
{
    const Hp__Sample__Command *earlier = find_command(before, command);
    hp_time elapsed = before ? now->clock - before->clock : 0;
    size_t place = 0;

    for (size_t i = 0; i < command->n_processes; i++) {
        Hp__Sample__Process *process = command->processes[i];
        const Hp__Sample__Process *old = find_process(earlier, process, &place);
        process->cpu_share = old ? share(process->cpu_time, old->cpu_time, elapsed)
                                 : share(process->cpu_time, 0, now->clock - process->began_at);
    }
    if (earlier)
        derive_ranks(command, earlier, elapsed);
}

static void derive_node(Hp__Sample__Node *now, const Hp__Sample__Node *before, hp_time elapsed)
{
    double busy = growth((double)now->busy_time, (double)before->busy_time);
    double all = busy + growth((double)now->idle_time, (double)before->idle_time);

    now->measured = true;
    now->cpu_share = all > 0 ? busy / all : 0;
    for (size_t i = 0; i < now->n_ports; i++) {
        Hp__Sample__Port *port = now->ports[i];
        for (size_t j = 0; j < before->n_ports; j++) {
            const Hp__Sample__Port *old = before->ports[j];
            if (strcmp(port->name, old->name) != 0)
                continue;
            port->receive_rate = growth((double)port->received, (double)old->received) / hp_seconds(elapsed);
            port->send_rate = growth((double)port->sent, (double)old->sent) / hp_seconds(elapsed);
        }
    }
}

static void derive_sample(Hp__Sample *now, const Hp__Sample *before)
{
    if (before && before->clock >= now->clock) /* The host has been restarted. */
        before = NULL;
    for (size_t i = 0; i < now->n_commands; i++)
        derive_command(now->commands[i], now, before);
    if (now->node && before && before->node)
        derive_node(now->node, before->node, now->clock - before->clock);
}

static void count_rank(Hp__Sample__Rank *rank, struct hp_index *jobs)
{
    struct job *job = hp_index_find(jobs, rank->job);

    if (!job) {
        job = hp_alloc(sizeof *job);
        job->id = rank->job;
        hp_index_add(jobs, &job->id);
    }
    job->ranks++;
    job->working += rank->running || rank->cpu_share >= WORKING_SHARE;
}

static void judge_rank(Hp__Sample__Rank *rank, struct hp_index *jobs)
{
    const struct job *job = hp_index_find(jobs, rank->job);

    rank->idle = rank->measured && !rank->running && !rank->stopped && rank->cpu_share < IDLE_SHARE &&
                 2 * job->working >= job->ranks;
}

static void forget_job(Hp__Sample__Rank *rank, struct hp_index *jobs)
{
    struct job *job = hp_index_find(jobs, rank->job);

    if (job)
        hp_index_remove(jobs, &job->id);
    free(job);
}

static void visit_ranks(struct hp_readings *readings, void (*visit)(Hp__Sample__Rank *, struct hp_index *),
                        struct hp_index *jobs)
{
    for (size_t i = 0; i < readings->count; i++) {
        const Hp__Sample *sample = readings->at[i]->sample;
        for (size_t j = 0; sample && j < sample->n_commands; j++)
            for (size_t k = 0; k < sample->commands[j]->n_ranks; k++)
                visit(sample->commands[j]->ranks[k], jobs);
    }
}

void hp_rates_derive(struct hp_readings *now, const struct hp_readings *before)
{
    struct hp_index jobs = { 0 };

    for (size_t i = 0; i < now->count; i++) {
        const Hp__Reading *earlier = hp_readings_find(before, now->at[i]->host);
        if (now->at[i]->sample)
            derive_sample(now->at[i]->sample, earlier ? earlier->sample : NULL);
    }
    visit_ranks(now, count_rank, &jobs);
    visit_ranks(now, judge_rank, &jobs);
    visit_ranks(now, forget_job, &jobs);
}
