#include "proxy/json.h"

#include <stdlib.h>

#include "proxy/fabric/report.h"
#include "system/fabric.h"

static json_t *counter_json(const Hp__Fabric__Counter *counter, hp_time period)
{
    if (!counter)
        return json_null();
    json_t *rate =
        period > 0 && !counter->stuck ? json_real((double)counter->rise / hp_seconds(period)) : json_null();
    return json_pack("{sI so sb}", "total", (json_int_t)HP_MIN(counter->value, INT64_MAX), "per_second", rate,
                     "stuck", counter->stuck);
}

static json_t *port_json(const struct hp_judged_port *judged)
{
    static const char *const oddities[HP_PORT_UNUSED + 1] = { [HP_PORT_DOWN] = "down",
                                                              [HP_PORT_SLOW] = "slow",
                                                              [HP_PORT_ERRING] = "errors",
                                                              [HP_PORT_STUCK] = "stuck" };
    const Hp__Fabric__Port *port = judged->port;
    json_t *traffic = json_object(), *errors = json_object();

    for (size_t i = 0; i < HP_TRAFFIC_KINDS; i++)
        json_object_set_new(traffic, hp_traffic_names[i],
                            counter_json(hp_port_traffic(port, hp_traffic_names[i]), port->period));
    for (size_t i = 0; i < port->n_errors; i++)
        json_object_set_new(errors, port->errors[i]->name, counter_json(port->errors[i], port->period));

    const struct {
        const char *name;
        json_t *value;
    } fields[] = {
        { "device", hp_json_text(port->device) },
        { "port", json_integer(port->number) },
        { "state", hp_json_text_if_any(port->state) },
        { "physical_state", hp_json_text_if_any(port->physical_state) },
        { "rate_mbps", hp_json_integer_if(port->rate > 0, port->rate) },
        { "lanes", hp_json_text_if_any(port->lanes) },
        { "link_layer", hp_json_text_if_any(port->link_layer) },
        { "numa_node", hp_json_integer_if(port->numa_node >= 0, port->numa_node) },
        { "interface", hp_json_text_if_any(port->interface) },
        { "address", hp_json_text_if_any(port->address) },
        { "lid", hp_json_integer_if(port->lid > 0, port->lid) },
        { "gid", hp_json_text_if_any(port->gid) },
        { "gid_index", hp_json_integer_if(*port->gid, port->gid_index) },
        { "odd", hp_json_text_if_any(oddities[judged->oddity]) },
        { "note", hp_json_text_if_any(judged->note) },
        { "traffic", traffic },
        { "errors", errors },
    };
    json_t *object = json_object();
    for (size_t i = 0; i < HP_COUNT(fields); i++)
        json_object_set_new(object, fields[i].name, fields[i].value);
    return object;
}

static json_t *hosts_json(const struct hp_inventory *inventory, const struct hp_judged_ports *ports)
{
    json_t *hosts = json_array();

    for (size_t i = 0; i < inventory->line->hosts.count; i++) {
        const char *name = inventory->line->hosts.at[i];
        char *error = inventory->fabrics[i] ? NULL : hp_dialogue_excuse(&inventory->dialogue, i, name);
        json_array_append_new(hosts, json_pack("{so so s[]}", "host", hp_json_text(name), "error",
                                               hp_json_text_if_any(error), "ports"));
        free(error);
    }
    for (size_t i = 0; i < ports->count; i++)
        json_array_append_new(json_object_get(json_array_get(hosts, ports->at[i].host), "ports"),
                              port_json(&ports->at[i]));
    return hosts;
}

static json_t *end_json(const struct hp_pair_end *end)
{
    return json_pack("{so so so}", "host", hp_json_text(end->host), "port", hp_json_text(end->echo->port),
                     "address", hp_json_text(end->echo->address));
}

static json_t *pair_json(const struct hp_pair *pair)
{
    return json_pack("{so so so so}", "from", end_json(&pair->from), "to", end_json(&pair->to),
                     "round_trip_ns", hp_json_integer_if(!pair->failure, (json_int_t)pair->nanoseconds),
                     "error", hp_json_text_if_any(pair->failure));
}

json_t *hp_fabric_json(const struct hp_inventory *inventory, const struct hp_judged_ports *ports,
                       const struct hp_trial *trial)
{
    if (!trial)
        return json_pack("{so}", "hosts", hosts_json(inventory, ports));
    json_t *pairs = json_array(), *left_out = json_array();
    for (size_t i = 0; i < trial->count; i++)
        json_array_append_new(pairs, pair_json(&trial->pairs[i]));
    for (size_t i = 0; i < trial->left_out.count; i++)
        json_array_append_new(left_out, json_pack("{so so}", "host", hp_json_text(trial->left_out.at[i]),
                                                  "why", hp_json_text(trial->reasons.at[i])));
    return json_pack("{so so so}", "hosts", hosts_json(inventory, ports), "pairs", pairs, "not_checked",
                     left_out);
}
