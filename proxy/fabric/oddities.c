#include "proxy/fabric/oddities.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "protocol/base/memory.h"
#include "protocol/base/text.h"
#include "system/fabric.h"

typedef int kinship(const Hp__Fabric__Port *a, const Hp__Fabric__Port *b);

static int by_link_layer(const Hp__Fabric__Port *a, const Hp__Fabric__Port *b)
{
    return strcmp(a->link_layer, b->link_layer);
}

static int by_name(const Hp__Fabric__Port *a, const Hp__Fabric__Port *b)
{
    int order = by_link_layer(a, b);

    if (order == 0)
        order = strcmp(a->device, b->device);
    return order ? order : HP_ORDER(a->number, b->number);
}

static int by_kin_then_rate(const void *a, const void *b, void *kin)
{
    const Hp__Fabric__Port *first = ((const struct hp_judged_port *)a)->port;
    const Hp__Fabric__Port *second = ((const struct hp_judged_port *)b)->port;
    int order = (*(kinship **)kin)(first, second);

    return order ? order : HP_ORDER(first->rate, second->rate);
}

static void compare_group(struct hp_judged_port *group, size_t size)
{
    size_t without_rate = 0, active = 0;

    for (size_t i = 0; i < size; i++) {
        without_rate += group[i].port->rate == 0;
        active += hp_port_is_active(group[i].port);
    }
    for (size_t i = 0; size > 1 && i < size; i++) {
        group[i].usual_rate = without_rate < size ? group[(without_rate + size) / 2].port->rate : 0;
        group[i].down_everywhere = active == 0;
    }
}

static void compare_with_kin(struct hp_judged_ports *ports, kinship *kin)
{
    qsort_r(ports->at, ports->count, sizeof *ports->at, by_kin_then_rate, &kin);
    for (size_t start = 0, end = 0; start < ports->count; start = end) {
        while (end < ports->count && kin(ports->at[start].port, ports->at[end].port) == 0)
            end++;
        compare_group(ports->at + start, end - start);
    }
}

static void add_note(struct hp_judged_port *judged, struct hp_strings *notes, enum hp_oddity oddity,
                     char *note)
{
    judged->oddity = notes->count == 0 ? oddity : HP_MIN(judged->oddity, oddity);
    hp_strings_take(notes, note);
}

static char *describe_down(const Hp__Fabric__Port *port)
{
    if (strcmp(port->state, "init") == 0)
        return hp_strdup("linked, but no subnet manager has set it up");
    return hp_format("%s (%s)", port->state, port->physical_state);
}

static void judge_errors(struct hp_judged_port *judged, struct hp_strings *notes)
{
    for (size_t i = 0; i < judged->port->n_errors; i++) {
        const Hp__Fabric__Counter *counter = judged->port->errors[i];
        if (counter->rise > 0)
            add_note(judged, notes, HP_PORT_ERRING,
                     hp_format("%s is rising (+%" PRIu64 ")", counter->name, counter->rise));
        else if (counter->stuck)
            add_note(judged, notes, HP_PORT_STUCK, hp_format("%s is stuck at its limit", counter->name));
    }
}

static void judge(struct hp_judged_port *judged, const Hp__Fabric *fabric)
{
    const Hp__Fabric__Port *port = judged->port;
    struct hp_strings notes = { 0 };

    judged->oddity = HP_PORT_FINE;
    if (!hp_port_is_active(port) && judged->down_everywhere && hp_fabric_is_active(fabric))
        add_note(judged, &notes, HP_PORT_UNUSED, hp_strdup("unused"));
    else if (!hp_port_is_active(port))
        add_note(judged, &notes, HP_PORT_DOWN, describe_down(port));
    else if (port->rate > 0 && port->rate < judged->usual_rate)
        add_note(
            judged, &notes, HP_PORT_SLOW,
            hp_format("slower than the rest (%g of %g Gb/s)", port->rate / 1e3, judged->usual_rate / 1e3));
    if (judged->oddity != HP_PORT_UNUSED)
        judge_errors(judged, &notes);
    judged->note = hp_make_printable(hp_join(notes.at, notes.count, "; "));
    hp_strings_free(&notes);
}

static int odd_first(const void *a, const void *b)
{
    const struct hp_judged_port *first = a, *second = b;

    return first->oddity != second->oddity ? HP_ORDER(first->oddity, second->oddity)
                                           : HP_ORDER(first->place, second->place);
}

struct hp_judged_ports hp_ports_judge(Hp__Fabric *const *fabrics, size_t hosts)
{
    struct hp_judged_ports ports = { 0 };
    size_t total = 0;

    for (size_t host = 0; host < hosts; host++)
        total += fabrics[host] ? fabrics[host]->n_ports : 0;
    ports.at = hp_alloc((total + 1) * sizeof *ports.at);
    for (size_t host = 0; host < hosts; host++)
        for (size_t i = 0; fabrics[host] && i < fabrics[host]->n_ports; i++, ports.count++)
            ports.at[ports.count] = (struct hp_judged_port){ .host = host,
                                                             .place = ports.count,
                                                             .port = fabrics[host]->ports[i] };
    compare_with_kin(&ports, by_link_layer); /* This stands for a port that has no peers. */
    compare_with_kin(&ports, by_name);
    for (size_t i = 0; i < ports.count; i++)
        judge(&ports.at[i], fabrics[ports.at[i].host]);
    qsort(ports.at, ports.count, sizeof *ports.at, odd_first);
    return ports;
}

void hp_judged_ports_free(struct hp_judged_ports *ports)
{
    for (size_t i = 0; i < ports->count; i++)
        free(ports->at[i].note);
    free(ports->at);
}
