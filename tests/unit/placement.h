/* Places ranks on machines that the real hwloc makes from synthetic descriptions. */
#pragma once

#include "proxy/place/placement.h"
#include "proxy/place/topology.h"
#include "proxy/subcommand_form.h"
#include "system/installation.h"
#include "tests/unit/file_with.h"

extern const struct hp_subcommand hp_topo_subcommand;

/* Valid until the next call. */
static inline const struct hp_buffer *summary_of(const char *description)
{
    static struct hp_buffer summary;
    char *program = hp_private_path("hproxy-topology");
    char *command = hp_format("HWLOC_SYNTHETIC='%s' '%s'", description, program);
    FILE *output = popen(command, "r");

    summary.length = 0;
    hp_read_all(fileno(output), &summary);
    assert_int_equal(pclose(output), 0);
    free(command);
    free(program);
    return &summary;
}

static inline Hp__Topology *machine_like(const char *description)
{
    const struct hp_buffer *summary = summary_of(description);

    return hp_allocated(hp_topology_unpack(summary->bytes, summary->length));
}

/* Starts zeroed. */
struct trial {
    struct hp_command_line line;
    struct hp_place_options options;
    struct hp_placement placement;
    struct hp_error error;
};

/* `arguments` are those of `hproxy topo`. Every host is like `machine`. */
static inline bool place(struct trial *trial, const Hp__Topology *machine, const char *arguments,
                         const char *rankfile)
{
    uint8_t *summary = hp_alloc(hp__topology__get_packed_size(machine));
    size_t length = hp__topology__pack(machine, summary);
    struct hp_strings words = { 0 };

    trial->line.subcommand = &hp_topo_subcommand;
    hp_strings_add(&words, "topo");
    hp_strings_split(&words, arguments, " ");
    assert_int_equal(hp_subcommand_form_parse(&trial->line, words.at, &trial->error), 0);
    hp_strings_free(&words);
    trial->options = hp_place_options_read(&trial->line);
    trial->options.hosts = trial->line.words.count > 0 ? trial->line.words.at[0] : NULL;
    trial->options.rankfile = rankfile ? file_with(rankfile, strlen(rankfile)) : NULL;
    bool opened = hp_placement_open(&trial->placement, &trial->options, &trial->error) == 0;
    for (size_t i = 0; trial->placement.needs_topologies && i < trial->placement.hosts.count; i++)
        assert_int_equal(hp_placement_learn(&trial->placement, i, summary, length, &trial->error), 0);
    free(summary);
    return opened && hp_placement_decide(&trial->placement, &trial->error) == 0;
}

static inline void end_trial(struct trial *trial)
{
    hp_placement_close(&trial->placement);
    hp_strings_free(&trial->line.words);
    hp_strings_free(&trial->line.options);
}

static inline void add_numbers(struct hp_buffer *text, const char *sign, const uint32_t *numbers,
                               size_t count)
{
    struct hp_set set = { 0 };

    for (size_t i = 0; i < count; i++)
        hp_set_add(&set, numbers[i]);
    char *list = hp_set_text(&set);
    hp_buffer_add_format(text, "%s%s", count > 0 ? sign : "", list);
    free(list);
}

/* `want` is HOST[=OS CPUS][@MEMORY NODES] for each rank, with ~ for @ if interleaved; or what --write prints;
 * or ! and a part of the error. */
struct row {
    const char *arguments, *want, *rankfile;
};

static inline void check_row(const Hp__Topology *machine, const struct row *row)
{
    struct trial trial = { 0 };
    struct hp_buffer got = { 0 };
    const struct hp_placement *placement = &trial.placement;
    bool placed = place(&trial, machine, row->arguments, row->rankfile);

    if (placed && trial.options.export != HP_EXPORT_NONE)
        placed = hp_placement_report(placement, false, &got, &trial.error) == 0;
    for (size_t i = 0; placed && trial.options.export == HP_EXPORT_NONE && i < placement->rank_count; i++) {
        const Hp__Binding *binding = placement->bindings[placement->ranks[i].binding];
        hp_buffer_add_format(&got, "%s%s", i > 0 ? " " : "", placement->hosts.at[placement->ranks[i].host]);
        add_numbers(&got, "=", binding->cpus, binding->n_cpus);
        add_numbers(&got, binding->interleave ? "~" : "@", binding->memory_nodes, binding->n_memory_nodes);
    }
    if (*row->want == '!' ? placed || !strstr(trial.error.why, row->want + 1)
                          : !placed || strcmp(hp_buffer_text(&got), row->want) != 0)
        fail_msg("%s %s: got \"%s\" (%s), want \"%s\"", row->arguments, row->rankfile ? row->rankfile : "",
                 hp_buffer_text(&got), trial.error.why, row->want);
    hp_buffer_free(&got);
    end_trial(&trial);
}

/* Frees the machine. */
static inline void check(Hp__Topology *machine, const struct row *rows, size_t count)
{
    for (size_t i = 0; i < count; i++)
        check_row(machine, &rows[i]);
    hp__topology__free_unpacked(machine, NULL);
}

#define ROW(arguments, want)  \
    {                         \
        arguments, want, NULL \
    }
#define FILE_ROW(arguments, rankfile, want) \
    {                                       \
        arguments, want, rankfile           \
    }

#define TWO_BY_FOUR "package:2 core:4 pu:2"
#define SIX_BY_TWO "package:1 core:6 pu:2(indexes=0,6,1,7,2,8,3,9,4,10,5,11)"

/* As taskset or a scheduler's affinity leaves a host of 16 cores, whose second threads are OS CPUs 16-31. */
static inline Hp__Topology *confined_machine(void)
{
    Hp__Topology *machine = machine_like("package:2 core:8 pu:2(indexes=2*16:1*2)");

    for (size_t thread = 0; thread < machine->n_usable; thread++) {
        int32_t cpu = hp_part_of(machine, HP_LEVEL_THREAD, thread, true);
        machine->usable[thread] = cpu == 3 || (cpu >= 11 && cpu <= 13) || cpu == 21 || cpu == 29;
    }
    return machine;
}
