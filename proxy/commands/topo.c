/* hproxy topo: the hosts' hardware, or with options of placement, where ranks would run on it. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "proxy/fatal.h"
#include "proxy/json.h"
#include "proxy/place/chart.h"
#include "proxy/place/machines.h"
#include "proxy/place/placement.h"
#include "proxy/survey.h"

static struct hp_answer *ask(struct hp_command_line *line, const struct hp_strings *hosts)
{
    hp_place_pass_view(line);
    hp_strings_add_all(&line->hosts, hosts->at, hosts->count);
    return hp_survey(line, (char *[]){ "topo", NULL });
}

static void print_charts(const struct hp_machines *machines, const struct hp_strings *groups)
{
    for (size_t i = 0; i < machines->count; i++) {
        char *folded = hp_hosts_fold(groups[i].at, groups[i].count);
        fputs(i > 0 ? "\n" : "", stdout);
        hp_chart_print(machines->all[i]->topology, folded);
        free(folded);
    }
}

static void print_json(const struct hp_machines *machines, const struct hp_strings *groups)
{
    json_t *topologies = json_array();

    for (size_t i = 0; i < machines->count; i++) {
        json_t *names = json_array(), *object = json_pack("{so}", "hosts", names);
        for (size_t host = 0; host < groups[i].count; host++)
            json_array_append_new(names, hp_json_text(groups[i].at[host]));
        json_object_update_new(object, hp_chart_json(machines->all[i]->topology));
        json_array_append_new(topologies, object);
    }
    hp_json_print(json_pack("{so}", "topologies", topologies));
}

static int show_hardware(struct hp_command_line *line, const struct hp_place_options *options)
{
    struct hp_hosts hosts = { 0 };
    struct hp_machines machines = { 0 };
    struct hp_error error = { 0 };

    if (hp_placement_read_hosts(options, &hosts, &error) < 0)
        hp_fatal("%s", error.why);
    hp_hosts_merge(&hosts);
    size_t count = hosts.names.count;
    struct hp_answer *answers = ask(line, &hosts.names);
    struct hp_strings *groups = hp_alloc(count * sizeof *groups); /* The hosts of each machine. */
    size_t troubles = hp_answers_tell_troubles(&hosts.names, answers);

    for (size_t i = 0; i < count; i++) {
        if (!hp_answer_is_good(&answers[i]))
            continue;
        const struct hp_machine *machine = hp_machines_add(
            &machines, hosts.names.at[i], answers[i].output.bytes, answers[i].output.length, &error);
        if (!machine)
            hp_fatal("%s", error.why);
        hp_strings_add(&groups[machine->place], hosts.names.at[i]);
    }
    (line->json ? print_json : print_charts)(&machines, groups);
    for (size_t i = 0; i < machines.count; i++)
        hp_strings_free(&groups[i]);
    free(groups);
    hp_machines_free(&machines);
    hp_answers_free(answers, count);
    hp_hosts_free(&hosts);
    return troubles > 0 ? HP_EXIT_FAILURE : 0;
}

static void learn_topologies(struct hp_command_line *line, struct hp_placement *placement)
{
    struct hp_answer *answers = ask(line, &placement->hosts);
    struct hp_error error = { 0 };

    if (hp_answers_tell_troubles(&placement->hosts, answers) > 0)
        _exit(HP_EXIT_FAILURE);
    for (size_t i = 0; i < placement->hosts.count; i++)
        if (hp_placement_learn(placement, i, answers[i].output.bytes, answers[i].output.length, &error) < 0)
            hp_fatal("%s", error.why);
    hp_answers_free(answers, placement->hosts.count);
}

static int show_placement(struct hp_command_line *line, const struct hp_place_options *options)
{
    struct hp_placement placement = { 0 };
    struct hp_buffer report = { 0 };
    struct hp_error error = { 0 };

    if (hp_placement_open(&placement, options, &error) < 0)
        hp_fatal("%s", error.why);
    if (placement.needs_topologies)
        learn_topologies(line, &placement);
    if (hp_placement_decide(&placement, &error) < 0 ||
        hp_placement_report(&placement, line->json, &report, &error) < 0)
        hp_fatal("%s", error.why);
    fputs(hp_buffer_text(&report), stdout);
    hp_buffer_free(&report);
    hp_placement_close(&placement);
    return 0;
}

static int topo(struct hp_command_line *line)
{
    struct hp_place_options options = hp_place_options_read(line);
    bool places = false;

    if (line->words.count > 1)
        hp_fatal("`hproxy topo` takes one list of hosts, not \"%s\" too; hosts are separated by commas",
                 line->words.at[1]);
    options.hosts = line->words.count > 0 ? line->words.at[0] : NULL;
    for (size_t i = 0; i < line->options.count; i++)
        places |= !hp_after(line->options.at[i], "--json=");
    return (places ? show_placement : show_hardware)(line, &options);
}

const struct hp_subcommand hp_topo_subcommand = {
    .name = "topo",
    .arguments = "[HOSTS]",
    .summary = "show packages, NUMA nodes, cores and threads",
    .details = "With any option of placement, it shows where `hproxy launch` would put the ranks.",
    .words = HP_SOME_WORDS, /* The parser would merge the hosts, and forget their slots. */
    .options = (const struct hp_option[]){ HP_PLACE_OPTIONS, HP_JSON_OPTION, { 0 } },
    .foreign_options =
        (const struct hp_foreign_option[]){
            HP_FOREIGN_PLACE_OPTIONS,
            { "--hosts -H -host -w -f -hostfile -machinefile", "give a list or @FILE as the argument" },
            { 0 },
        },
    .ssh_letters = "lpiJFo46Cq",
    .main = topo,
};
