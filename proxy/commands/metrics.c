/* Prometheus's text format wants all series of a metric together, so each is collected apart. */
#include <stdio.h>
#include <stdlib.h>

#include "proxy/json.h"
#include "proxy/options.h"
#include "proxy/trace/words.h"
#include "proxy/view/json.h"
#include "proxy/view/output_file.h"
#include "proxy/view/rates.h"
#include "proxy/words.h"

enum metric {
    UP,
    LOAD,
    CPUS,
    BUSY,
    MEMORY,
    AVAILABLE,
    NETWORK_RECEIVED,
    NETWORK_SENT,
    NETWORK_ERRORS,
    FABRIC_RECEIVED,
    FABRIC_SENT,
    FABRIC_ERRORS,
    COMMAND_INFO,
    COMMAND_AGE,
    COMMAND_PROCESSES,
    COMMAND_CPU,
    COMMAND_MEMORY,
    RANK_CPU,
    RANK_MEMORY,
    RANK_STOPPED,
    RANK_SHARES_CORE,
    METRICS
};

static const struct {
    const char *name, *help;
} metrics[METRICS] = {
    [UP] = { "host_up", "Whether the host answered" },
    [LOAD] = { "host_load1", "Load average over one minute" },
    [CPUS] = { "host_cpus", "CPUs that are online" },
    [BUSY] = { "host_cpu_busy_seconds_total", "Time for which the CPUs have worked, summed" },
    [MEMORY] = { "host_memory_bytes", "Memory in all" },
    [AVAILABLE] = { "host_memory_available_bytes", "Memory that can be had without swapping" },
    [NETWORK_RECEIVED] = { "network_receive_bytes_total", "Bytes that the interface has received" },
    [NETWORK_SENT] = { "network_transmit_bytes_total", "Bytes that the interface has sent" },
    [NETWORK_ERRORS] = { "network_errors_total", "Errors of the interface, both ways" },
    [FABRIC_RECEIVED] = { "fabric_receive_bytes_total", "Bytes that the RDMA port has received" },
    [FABRIC_SENT] = { "fabric_transmit_bytes_total", "Bytes that the RDMA port has sent" },
    [FABRIC_ERRORS] = { "fabric_errors_total", "The sum of the RDMA port's error counters" },
    [COMMAND_INFO] = { "command_info", "A running command, with its program" },
    [COMMAND_AGE] = { "command_age_seconds", "Time since the command began" },
    [COMMAND_PROCESSES] = { "command_processes", "Processes of the command" },
    [COMMAND_CPU] = { "command_cpu_seconds_total",
                      "CPU time of the command's processes and their ended children" },
    [COMMAND_MEMORY] = { "command_resident_memory_bytes",
                         "Resident memory of the command's processes, summed" },
    [RANK_CPU] = { "rank_cpu_seconds_total", "CPU time of the rank's processes and their ended children" },
    [RANK_MEMORY] = { "rank_resident_memory_bytes", "Resident memory of the rank's processes, summed" },
    [RANK_STOPPED] = { "rank_stopped", "Whether a process of the rank is stopped" },
    [RANK_SHARES_CORE] = { "rank_shares_core",
                           "Whether more ranks are confined to the rank's cores than it has" },
};

static struct hp_buffer series[METRICS];

/* `labels` with one more. The caller frees. */
static char *with_label(const char *labels, const char *name, const char *value)
{
    struct hp_buffer all = { 0 };

    hp_buffer_add_format(&all, "%s%s%s=\"", labels, *labels ? "," : "", name);
    for (; *value; value++) {
        hp_buffer_add(&all, "\\", *value == '"' || *value == '\\');
        hp_buffer_add(&all, value, 1);
    }
    hp_buffer_add_text(&all, "\"");
    return hp_buffer_text(&all);
}

static void add(enum metric metric, const char *labels, double value)
{
    hp_buffer_add_format(&series[metric], "hproxy_%s{%s} %.16g\n", metrics[metric].name, labels, value);
}

static void add_node(const char *host, const Hp__Sample__Node *node)
{
    add(LOAD, host, node->load);
    add(CPUS, host, node->cpus);
    add(BUSY, host, hp_seconds(node->busy_time));
    add(MEMORY, host, (double)node->memory);
    add(AVAILABLE, host, (double)node->memory_available);
    for (size_t i = 0; i < node->n_ports; i++) {
        const Hp__Sample__Port *port = node->ports[i];
        char *labels = with_label(host, "port", port->name);
        if (port->counts_bytes) {
            add(port->is_fabric ? FABRIC_RECEIVED : NETWORK_RECEIVED, labels, (double)port->received);
            add(port->is_fabric ? FABRIC_SENT : NETWORK_SENT, labels, (double)port->sent);
        }
        add(port->is_fabric ? FABRIC_ERRORS : NETWORK_ERRORS, labels, (double)port->errors);
        free(labels);
    }
}

static void add_rank(const char *command, const Hp__Sample__Rank *rank)
{
    char *labels = with_label(command, "rank", hp_word("%d", rank->number).text);

    add(RANK_CPU, labels, hp_seconds(rank->cpu_time));
    add(RANK_MEMORY, labels, (double)rank->memory);
    add(RANK_STOPPED, labels, rank->stopped);
    add(RANK_SHARES_CORE, labels, rank->shares_core);
    free(labels);
}

static void add_command(const char *host, const Hp__Sample *sample, const Hp__Sample__Command *command)
{
    char *with_id = with_label(host, "id", command->id);
    char *labels =
        with_label(with_id, "pid", hp_word("%u", command->holder).text); /* A launch may have two here. */
    char *with_text = with_label(labels, "command", command->text);
    hp_time cpu_time = 0;
    uint64_t memory = 0;

    for (size_t i = 0; i < command->n_processes; i++) {
        cpu_time += command->processes[i]->cpu_time + command->processes[i]->reaped_cpu_time;
        memory += command->processes[i]->memory;
    }
    add(COMMAND_INFO, with_text, 1);
    add(COMMAND_AGE, labels, hp_seconds(sample->clock - command->began_at));
    add(COMMAND_PROCESSES, labels, (double)command->n_processes);
    add(COMMAND_CPU, labels, hp_seconds(cpu_time));
    add(COMMAND_MEMORY, labels, (double)memory);
    for (size_t i = 0; i < command->n_ranks; i++)
        add_rank(labels, command->ranks[i]);
    free(with_text);
    free(labels);
    free(with_id);
}

static void print_metrics(const struct hp_readings *readings)
{
    for (size_t i = 0; i < readings->count; i++) {
        const Hp__Sample *sample = readings->at[i]->sample;
        char *host = with_label("", "host", readings->at[i]->host);
        add(UP, host, sample != NULL);
        if (sample)
            add_node(host, sample->node);
        for (size_t j = 0; sample && j < sample->n_commands; j++)
            add_command(host, sample, sample->commands[j]);
        free(host);
    }
    for (enum metric metric = 0; metric < METRICS; metric++) {
        const char *name = metrics[metric].name;
        if (series[metric].length > 0)
            printf("# HELP hproxy_%s %s.\n# TYPE hproxy_%s %s\n%s", name, metrics[metric].help, name,
                   hp_matches_any("*_total", name) ? "counter" : "gauge", hp_buffer_text(&series[metric]));
        hp_buffer_free(&series[metric]);
    }
}

/* The caller frees. */
static char *program_in(const char *command)
{
    const char *launched = hp_after(command, "hproxy launch ");
    struct hp_strings words = { 0 };

    hp_strings_split(&words, launched && *launched != '-' ? launched : command, " ");
    char *program = words.count > 0 ? hp_program_words(&words, false) : hp_strdup("");
    hp_strings_free(&words);
    return program;
}

static void replace(char **field, char *text)
{
    if (*field != protobuf_c_empty_string)
        free(*field);
    *field = text;
}

/* Arguments can hold secrets, and metrics go where other users read them. */
static void drop_arguments(Hp__Sample *sample)
{
    for (size_t i = 0; sample && i < sample->n_commands; i++) {
        Hp__Sample__Command *command = sample->commands[i];
        replace(&command->text, program_in(command->text));
        for (size_t j = 0; j < command->n_processes; j++)
            replace(&command->processes[j]->command_line, hp_strdup(command->processes[j]->name));
    }
}

static int metrics_main(struct hp_command_line *line)
{
    struct hp_readings readings = hp_readings_take_all(line, HP_WITH_NODES);

    hp_rates_derive(&readings, &(struct hp_readings){ 0 });
    for (size_t i = 0; !hp_option(line, "--command-lines") && i < readings.count; i++)
        drop_arguments(readings.at[i]->sample);
    hp_output_file_begin(hp_option(line, "--output"));
    if (line->json)
        hp_json_print(hp_readings_json(&readings));
    else
        print_metrics(&readings);
    hp_output_file_end();
    hp_readings_free(&readings);
    return 0;
}

const struct hp_subcommand hp_metrics_subcommand = {
    .name = "metrics",
    .arguments = "[HOSTS]",
    .summary = "the hosts' and commands' figures, for Prometheus",
    .hosts = HP_MAY_HAVE_HOSTS,
    .options =
        (const struct hp_option[]){
            { .name = "--output", .value = "FILE", .help = "replace this file in one step", .aliases = "-o" },
            { .name = "--command-lines", .help = "show whole command lines, not only programs' names" },
            HP_JSON_OPTION,
            HP_WAIT_OPTION,
            { 0 } },
    .ssh_letters = "lpiJF46Cq",
    .main = metrics_main,
};
