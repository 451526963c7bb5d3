#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "proxy/display/groups.h"
#include "proxy/fabric/report.h"
#include "proxy/fabric/table.h"
#include "proxy/hosts/hosts.h"
#include "proxy/words.h"
#include "system/fabric.h"

#define ABSENT "-"
enum { SLOWEST_PAIRS_SHOWN = 10 };

void hp_fabric_print_summary(const struct hp_inventory *inventory, const struct hp_judged_ports *ports)
{
    const struct hp_strings *hosts = &inventory->line->hosts;
    struct hp_strings bare = { 0 };
    size_t odd = 0, equipped = 0;

    for (size_t i = 0; i < hosts->count; i++) {
        if (inventory->fabrics[i] && inventory->fabrics[i]->n_ports == 0)
            hp_strings_add(&bare, hosts->at[i]);
        else
            equipped += inventory->fabrics[i] != NULL;
    }
    while (odd < ports->count && ports->at[odd].oddity < HP_PORT_FINE)
        odd++;
    if (ports->count > 0)
        printf("%zu port%s on %zu host%s, %zu odd\n", ports->count, hp_plural(ports->count), equipped,
               hp_plural(equipped), odd);
    if (bare.count > 0) {
        char *folded = hp_hosts_fold(bare.at, bare.count);
        printf("%s: no RDMA device\n", folded);
        free(folded);
    }
    hp_strings_free(&bare);
}

static void add_text(struct hp_table *table, const char *text)
{
    hp_table_add(table, "%s", *text ? text : ABSENT);
}

static void add_number(struct hp_table *table, bool is_known, double number)
{
    if (is_known)
        hp_table_add(table, "%.15g", number);
    else
        add_text(table, ABSENT);
}

static void add_name(struct hp_table *table, const struct hp_inventory *inventory,
                     const struct hp_judged_port *judged)
{
    add_text(table, inventory->line->hosts.at[judged->host]);
    hp_table_add(table, "%s/%u", judged->port->device, judged->port->number);
}

static void add_state(struct hp_table *table, const Hp__Fabric__Port *port)
{
    add_text(table, port->state);
    add_number(table, port->rate > 0, port->rate / 1e3);
}

void hp_fabric_print_ports(const struct hp_inventory *inventory, const struct hp_judged_ports *ports)
{
    struct hp_table table = hp_table_new("HOST PORT STATE >Gb/s LINK >NUMA ADDRESS >LID GID NOTE");

    for (const struct hp_judged_port *judged = ports->at; judged < ports->at + ports->count; judged++) {
        const Hp__Fabric__Port *port = judged->port;
        add_name(&table, inventory, judged);
        add_state(&table, port);
        add_text(&table, port->link_layer);
        add_number(&table, port->numa_node >= 0, port->numa_node);
        add_text(&table, port->address);
        add_number(&table, port->lid > 0, port->lid);
        add_text(&table, port->gid);
        hp_table_add(&table, "%s", judged->note);
    }
    hp_table_print(&table, SIZE_MAX);
}

static void add_amount(struct hp_table *table, const Hp__Fabric__Counter *counter, double amount)
{
    struct hp_word word = strstr(counter->name, "bytes") ? hp_size(amount) : hp_word("%.0f", amount);

    add_text(table, counter->stuck ? "stuck" : word.text);
}

static void add_traffic(struct hp_table *table, const Hp__Fabric__Port *port, bool as_rates)
{
    for (size_t i = 0; i < HP_TRAFFIC_KINDS; i++) {
        const Hp__Fabric__Counter *counter = hp_port_traffic(port, hp_traffic_names[i]);
        if (!counter || (as_rates && port->period <= 0))
            add_text(table, ABSENT);
        else if (as_rates)
            add_amount(table, counter, (double)counter->rise / hp_seconds(port->period));
        else
            add_amount(table, counter, (double)counter->value);
    }
}

static void add_errors(struct hp_table *table, const Hp__Fabric__Port *port)
{
    struct hp_buffer list = { 0 };

    for (size_t i = 0; i < port->n_errors; i++)
        if (port->errors[i]->value > 0)
            hp_buffer_add_format(&list, "%s%s %" PRIu64, list.length > 0 ? ", " : "", port->errors[i]->name,
                                 port->errors[i]->value);
    add_text(table, port->n_errors > 0 && list.length == 0 ? "0" : hp_buffer_text(&list));
    hp_buffer_free(&list);
}

void hp_fabric_print_totals(const struct hp_inventory *inventory, const struct hp_judged_ports *ports)
{
    struct hp_table table = hp_table_new("HOST PORT >SENT >RECEIVED >PACKETS-OUT >PACKETS-IN ERRORS");

    for (const struct hp_judged_port *judged = ports->at; judged < ports->at + ports->count; judged++) {
        add_name(&table, inventory, judged);
        add_traffic(&table, judged->port, false);
        add_errors(&table, judged->port);
    }
    hp_table_print(&table, SIZE_MAX);
}

void hp_fabric_print_rates(const struct hp_inventory *inventory, const struct hp_judged_ports *ports,
                           size_t most, size_t width)
{
    struct hp_table table =
        hp_table_new("HOST PORT STATE >Gb/s >SENT/s >RECEIVED/s >PACKETS-OUT/s >PACKETS-IN/s NOTE");

    for (size_t i = 0; i < HP_MIN(ports->count, most); i++) {
        add_name(&table, inventory, &ports->at[i]);
        add_state(&table, ports->at[i].port);
        add_traffic(&table, ports->at[i].port, true);
        hp_table_add(&table, "%s", ports->at[i].note);
    }
    hp_table_print(&table, width);
    if (ports->count > most)
        printf("and %zu more\n", ports->count - most);
}

static int compare_reasons(size_t a, size_t b, void *reasons)
{
    return strcmp(((char **)reasons)[a], ((char **)reasons)[b]);
}

static void print_reason(size_t first, const char *folded, size_t count, void *reasons)
{
    (void)count;
    printf("not checked: %s: %s\n", folded, ((char **)reasons)[first]);
}

static double microseconds(const struct hp_pair *pair)
{
    return (double)pair->nanoseconds / 1e3;
}

void hp_fabric_print_trial(const struct hp_trial *trial)
{
    struct hp_table table = hp_table_new("FROM PORT TO PORT >ROUND-TRIP NOTE");
    size_t shown = HP_MIN(trial->count, trial->failed + SLOWEST_PAIRS_SHOWN);

    printf("\n%zu pair%s checked, %zu failed", trial->count, hp_plural(trial->count), trial->failed);
    if (trial->failed < trial->count)
        printf("; the median round trip is %.1f us",
               microseconds(&trial->pairs[(trial->failed + trial->count) / 2]));
    putchar('\n');
    if (trial->left_out.count > 0)
        hp_groups_show(&trial->left_out, compare_reasons, print_reason, trial->reasons.at);
    for (const struct hp_pair *pair = trial->pairs; shown > 0 && pair < trial->pairs + shown; pair++) {
        add_text(&table, pair->from.host);
        add_text(&table, pair->from.echo->port);
        add_text(&table, pair->to.host);
        add_text(&table, pair->to.echo->port);
        if (pair->failure)
            add_text(&table, "failed");
        else
            hp_table_add(&table, "%.1f us", microseconds(pair));
        hp_table_add(&table, "%s", pair->failure ? pair->failure : "");
    }
    hp_table_print(&table, SIZE_MAX);
    if (shown < trial->count)
        printf("and %zu quicker; --json has them all\n", trial->count - shown);
}
