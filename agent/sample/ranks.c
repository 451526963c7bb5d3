#include "agent/sample/ranks.h"

#include <stdlib.h>
#include <string.h>

#include "agent/sample/process.h"
#include "protocol/base/text.h"
#include "system/os.h"

enum { MOST_CPUS = 8192, WORD_BITS = 64 };

/* The cores that a rank may run on, each known by its first CPU. */
struct binding {
    Hp__Sample__Rank *rank;
    uint64_t cores[MOST_CPUS / WORD_BITS];
    size_t count;
};

struct machine {
    const char *cpu_folder;
    uint16_t core_of[MOST_CPUS]; /* Counted from 1, so that 0 means not read yet. */
    size_t words;                /* Of a binding, up to the last that any has used. */
};

/* Within a rank, the one that has worked most comes first; of equals, the youngest. */
static int compare_processes(const void *left, const void *right)
{
    const Hp__Sample__Process *a = *(void *const *)left, *b = *(void *const *)right;

    if (a->rank != b->rank)
        return a->rank < b->rank ? -1 : 1;
    if (a->cpu_time != b->cpu_time)
        return a->cpu_time > b->cpu_time ? -1 : 1;
    return a->pid > b->pid ? -1 : 1;
}

static size_t core_of(struct machine *machine, size_t cpu)
{
    if (machine->core_of[cpu] == 0) {
        struct hp_buffer siblings = { 0 };
        bool known =
            hp_read_file(&siblings, "%s/cpu%zu/topology/thread_siblings_list", machine->cpu_folder, cpu) == 0;
        size_t first = known ? strtoul(hp_buffer_text(&siblings), NULL, 10) : cpu;
        machine->core_of[cpu] = (uint16_t)(HP_MIN(first, cpu) + 1);
        hp_buffer_free(&siblings);
    }
    return machine->core_of[cpu] - 1U;
}

static void add_core(struct machine *machine, struct binding *binding, size_t core)
{
    uint64_t *word = &binding->cores[core / WORD_BITS], bit = UINT64_C(1) << core % WORD_BITS;

    binding->count += !(*word & bit);
    *word |= bit;
    machine->words = HP_MAX(machine->words, core / WORD_BITS + 1);
}

/* `cpus` reads like 0-3,8. */
static void read_binding(struct machine *machine, struct binding *binding, const char *cpus)
{
    for (struct hp_range range; hp_range_read(&cpus, &range); cpus += *cpus == ',') {
        for (size_t cpu = range.first; cpu <= range.last && cpu < MOST_CPUS; cpu++)
            add_core(machine, binding, core_of(machine, cpu));
    }
}

static void add_ranks(Hp__Sample__Command *command, struct machine *machine, struct hp_buffer *bindings)
{
    Hp__Sample__Process **sorted = hp_alloc(command->n_processes * sizeof(void *));
    Hp__Sample__Rank *rank = NULL;

    memcpy(sorted, command->processes, command->n_processes * sizeof(void *));
    qsort(sorted, command->n_processes, sizeof(void *), compare_processes);
    for (size_t i = 0; i < command->n_processes; i++) {
        const Hp__Sample__Process *process = sorted[i];
        if (process->rank < 0)
            continue;
        if (!rank || rank->number != process->rank) {
            struct binding binding = { .rank = rank = hp_alloc(sizeof *rank) };
            hp__sample__rank__init(rank);
            rank->number = process->rank;
            rank->pid = process->pid;
            /* A launch is one job; but daemons that start each other are launches of their own. */
            rank->job = process->job ? process->job : hp_hash(0, command->id, strlen(command->id));
            HP_APPEND(command, ranks, rank);
            read_binding(machine, &binding, process->cpus);
            hp_buffer_add(bindings, &binding, sizeof binding);
        }
        rank->cpu_time += process->cpu_time + process->reaped_cpu_time;
        rank->memory += process->memory;
        rank->running |= process->state == 'R';
        rank->stopped |= process->state == 'T' || process->state == 't';
    }
    free(sorted);
}

static bool lies_within(const struct binding *inner, const struct binding *outer, size_t words)
{
    for (size_t i = 0; i < words; i++)
        if (inner->cores[i] & ~outer->cores[i])
            return false;
    return inner->count > 0;
}

void hp_sample_ranks(Hp__Sample *sample, const char *cpu_folder)
{
    struct machine machine = { .cpu_folder = cpu_folder };
    struct hp_buffer array = { 0 };

    for (size_t i = 0; i < sample->n_commands; i++)
        add_ranks(sample->commands[i], &machine, &array);

    /* A rank must share if more ranks are confined to its cores than it has cores. */
    const struct binding *bindings = (void *)array.bytes;
    size_t count = array.length / sizeof *bindings;
    for (size_t i = 0; i < count; i++) {
        size_t confined = 0;
        for (size_t j = 0; j < count; j++)
            confined += lies_within(&bindings[j], &bindings[i], machine.words);
        bindings[i].rank->shares_core = confined > bindings[i].count;
    }
    hp_buffer_free(&array);
}
