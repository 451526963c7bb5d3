#include "proxy/status_json.h"

#include "proxy/json.h"
#include "system/os.h"

size_t hp_status_depth(const Hp__Status *status, const Hp__Status__Host *host)
{
    return host->parent < 0 ? 1 : 1 + hp_status_depth(status, status->hosts[host->parent]);
}

static json_t *with_link(json_t *entry, const Hp__Status__Host *host)
{
    const Hp__Traffic *traffic = host->traffic;

    json_object_set_new(entry, "has_rdma", json_boolean(host->has_rdma));
    json_object_set_new(entry, "no_rdma", hp_json_text_if_any(host->no_rdma));
    json_object_set_new(entry, "rtt_us", traffic ? json_integer(traffic->round_trip) : json_null());
    json_object_set_new(entry, "sent", traffic ? json_integer((json_int_t)traffic->sent) : json_null());
    json_object_set_new(entry, "received",
                        traffic ? json_integer((json_int_t)traffic->received) : json_null());
    return entry;
}

json_t *hp_status_json(const Hp__Status *status)
{
    json_t *hosts = json_array();

    for (size_t i = 0; status && i < status->n_hosts; i++) {
        const Hp__Status__Host *host = status->hosts[i];
        const char *parent = host->parent < 0 ? status->host : status->hosts[host->parent]->host;
        json_t *entry = json_pack("{so so si ss ss sb so si si}", "host", hp_json_text(host->host), "parent",
                                  hp_json_text(parent), "depth", (int)hp_status_depth(status, host),
                                  "transport", host->transport, "state", host->state, "relay", host->relay,
                                  "login_by", hp_json_text_if_any(host->login_by), "pid", (int)host->pid,
                                  "commands", (int)host->commands);
        json_array_append_new(hosts, with_link(entry, host));
    }
    return json_pack("{so so sb so}", "host", hp_json_text(hp_host_name()), "pid",
                     status ? json_integer(status->pid) : json_null(), "retired", status && status->retired,
                     "hosts", hosts);
}

json_t *hp_origins_json(const struct hp_origins *origins)
{
    const struct hp_known_origin *own = hp_origins_own(origins);
    json_t *whole = hp_status_json(own ? own->tree : NULL), *others = json_array();

    for (size_t i = own != NULL; i < origins->count; i++) {
        if (!origins->at[i].tree)
            continue;
        json_t *other = hp_status_json(origins->at[i].tree);
        json_object_set_new(other, "of_login", json_boolean(origins->at[i].is_logins));
        json_array_append_new(others, other);
    }
    json_object_set_new(whole, "other_origins", others);
    return whole;
}
