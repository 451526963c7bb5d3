#include "proxy/view/json.h"

#include "protocol/base/timer.h"
#include "proxy/json.h"
#include "proxy/view/marks.h"
#include "proxy/view/rows.h"

static json_t *marks_json(unsigned marks)
{
    json_t *names = json_array();

    for (enum hp_mark mark = 0; mark < HP_MARKS; mark++)
        if (marks >> mark & 1)
            json_array_append_new(names, json_string(hp_mark_name(mark)));
    return names;
}

static json_t *percent(double share)
{
    return json_real((double)(json_int_t)(share * 1000 + 0.5) / 10);
}

static json_t *process_json(const Hp__Sample *sample, const Hp__Sample__Command *command,
                            const Hp__Sample__Process *process)
{
    return json_pack("{sI sI so ss sf so sf sI sI ss ss ss so}", "pid", (json_int_t)process->pid, "parent",
                     (json_int_t)process->parent, "rank",
                     hp_json_integer_if(process->rank >= 0, process->rank), "state",
                     hp_state_name(process->state), "age", hp_seconds(sample->clock - process->began_at),
                     "cpu_percent", percent(process->cpu_share), "cpu_time", hp_seconds(process->cpu_time),
                     "memory", (json_int_t)process->memory, "threads", (json_int_t)process->threads, "cpus",
                     process->cpus, "name", process->name, "command_line", process->command_line, "marks",
                     marks_json(hp_process_marks(command, process)));
}

static json_t *command_json(const Hp__Sample *sample, const Hp__Sample__Command *command)
{
    json_t *processes = json_array();

    for (size_t i = 0; i < command->n_processes; i++)
        json_array_append_new(processes, process_json(sample, command, command->processes[i]));
    return json_pack("{ss ss ss sf sb so}", "id", command->id, "full_id", command->full_id, "command",
                     command->text, "age", hp_seconds(sample->clock - command->began_at), "launcher",
                     command->is_launcher, "processes", processes);
}

static json_t *port_json(const Hp__Sample__Node *node, const Hp__Sample__Port *port)
{
    bool counts = port->counts_bytes, has_rates = counts && node->measured;

    return json_pack("{ss sb so so so so sI}", "name", port->name, "fabric", port->is_fabric, "received",
                     hp_json_integer_if(counts, (json_int_t)port->received), "sent",
                     hp_json_integer_if(counts, (json_int_t)port->sent), "receive_rate",
                     hp_json_integer_if(has_rates, (json_int_t)port->receive_rate), "send_rate",
                     hp_json_integer_if(has_rates, (json_int_t)port->send_rate), "errors",
                     (json_int_t)port->errors);
}

static json_t *node_json(const Hp__Sample__Node *node)
{
    json_t *ports = json_array();

    for (size_t i = 0; i < node->n_ports; i++)
        json_array_append_new(ports, port_json(node, node->ports[i]));
    return json_pack("{sf sI so sI sI so}", "load", node->load, "cpus", (json_int_t)node->cpus, "cpu_percent",
                     node->measured ? percent(node->cpu_share) : json_null(), "memory",
                     (json_int_t)node->memory, "memory_available", (json_int_t)node->memory_available,
                     "ports", ports);
}

static json_t *reading_json(const Hp__Reading *reading)
{
    const Hp__Sample *sample = reading->sample;
    json_t *commands = json_array();

    for (size_t i = 0; sample && i < sample->n_commands; i++)
        json_array_append_new(commands, command_json(sample, sample->commands[i]));
    return json_pack("{ss ss? so so* so}", "host", reading->host, "error", sample ? NULL : reading->trouble,
                     "marks", marks_json(hp_host_marks(reading)), "node",
                     sample && sample->node ? node_json(sample->node) : NULL, "commands", commands);
}

json_t *hp_readings_json(const struct hp_readings *readings)
{
    json_t *hosts = json_array();

    for (size_t i = 0; i < readings->count; i++)
        json_array_append_new(hosts, reading_json(readings->at[i]));
    return hosts;
}
