#include "agent/sample/node.h"

#include <glob.h>
#include <stdlib.h>
#include <string.h>

#include "agent/sample/process.h"
#include "protocol/frame.h"
#include "system/fabric.h"
#include "system/os.h"

/* The columns of /proc/stat's first line, and of /proc/net/dev. */
enum { IDLE = 3, WAITING_FOR_IO, CPU_COLUMNS = 8 };
enum { RECEIVED, RECEIVE_ERRORS = 2, SENT = 8, SEND_ERRORS = 10, INTERFACE_COLUMNS };

static void read_numbers(const char *text, uint64_t *numbers, size_t count)
{
    char *rest = (char *)text;

    for (size_t i = 0; i < count; i++)
        numbers[i] = strtoull(rest, &rest, 10);
}

static void read_cpus(Hp__Sample__Node *node)
{
    struct hp_buffer load = { 0 }, stat = { 0 };
    uint64_t ticks[CPU_COLUMNS];

    hp_read_file(&load, "/proc/loadavg");
    node->load = strtod(hp_buffer_text(&load), NULL);
    hp_read_file(&stat, "/proc/stat");
    const char *text = hp_buffer_text(&stat);
    read_numbers(hp_after_label(text, "cpu "), ticks, CPU_COLUMNS);
    for (size_t i = 0; i < CPU_COLUMNS; i++)
        *(i == IDLE || i == WAITING_FOR_IO ? &node->idle_time : &node->busy_time) +=
            hp_from_ticks((int64_t)ticks[i]);
    while (*(text = hp_after_label(text, "\ncpu")))
        node->cpus++;
    hp_buffer_free(&stat);
    hp_buffer_free(&load);
}

static void read_memory(Hp__Sample__Node *node)
{
    struct hp_buffer file = { 0 };

    hp_read_file(&file, "/proc/meminfo");
    node->memory = strtoull(hp_after_label(hp_buffer_text(&file), "MemTotal:"), NULL, 10) << 10;
    node->memory_available = strtoull(hp_after_label(hp_buffer_text(&file), "MemAvailable:"), NULL, 10) << 10;
    hp_buffer_free(&file);
}

/* Takes the name. */
static Hp__Sample__Port *add_port(Hp__Sample__Node *node, char *name)
{
    Hp__Sample__Port *port = hp_alloc(sizeof *port);

    hp__sample__port__init(port);
    port->name = name;
    HP_APPEND(node, ports, port);
    return port;
}

/* A bond or a bridge counts its members' traffic, and a VLAN's is counted by the interface below it. */
static bool is_stacked(const char *name)
{
    char *pattern = hp_format("/sys/class/net/%s/lower_*", name);
    glob_t lower;

    bool stacked = glob(pattern, GLOB_NOSORT, NULL, &lower) == 0;
    if (stacked)
        globfree(&lower);
    free(pattern);
    return stacked;
}

static void read_interfaces(Hp__Sample__Node *node)
{
    struct hp_buffer file = { 0 };
    struct hp_strings lines = { 0 };
    uint64_t columns[INTERFACE_COLUMNS];

    hp_read_file(&file, "/proc/net/dev");
    hp_strings_split(&lines, hp_buffer_text(&file), "\n");
    for (size_t i = 0; i < lines.count; i++) {
        char *name = lines.at[i] + strspn(lines.at[i], " "), *colon = strchr(name, ':');
        if (!colon)
            continue;
        *colon = '\0';
        read_numbers(colon + 1, columns, INTERFACE_COLUMNS);
        if (strcmp(name, "lo") == 0 || columns[RECEIVED] + columns[SENT] == 0 || is_stacked(name))
            continue;
        Hp__Sample__Port *port = add_port(node, hp_strdup(name));
        port->counts_bytes = true;
        port->received = columns[RECEIVED];
        port->sent = columns[SENT];
        port->errors = columns[RECEIVE_ERRORS] + columns[SEND_ERRORS];
    }
    hp_strings_free(&lines);
    hp_buffer_free(&file);
}

static void read_fabric(Hp__Sample__Node *node)
{
    Hp__Fabric *fabric = hp_fabric_read(HP_SYSFS, HP_FABRIC_TRAFFIC | HP_FABRIC_ERRORS);

    for (size_t i = 0; i < fabric->n_ports; i++) {
        const Hp__Fabric__Port *found = fabric->ports[i];
        const Hp__Fabric__Counter *received = hp_port_traffic(found, "received_bytes");
        const Hp__Fabric__Counter *sent = hp_port_traffic(found, "sent_bytes");
        Hp__Sample__Port *port = add_port(node, hp_port_name(found));
        port->is_fabric = true;
        port->state = hp_strdup(found->state);
        port->gigabits = found->rate / 1000.0;
        port->counts_bytes = received && sent;
        port->received = received ? received->value : 0;
        port->sent = sent ? sent->value : 0;
        for (size_t j = 0; j < found->n_errors; j++)
            port->errors += found->errors[j]->value;
    }
    hp_message_free(fabric);
}

Hp__Sample__Node *hp_sample_node(void)
{
    Hp__Sample__Node *node = hp_alloc(sizeof *node);

    hp__sample__node__init(node);
    read_cpus(node);
    read_memory(node);
    read_interfaces(node);
    read_fabric(node);
    return node;
}
