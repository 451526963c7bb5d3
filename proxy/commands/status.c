#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "proxy/json.h"
#include "proxy/survey.h"
#include "system/os.h"

static size_t depth_of(const Hp__Status *status, const Hp__Status__Host *host)
{
    return host->parent < 0 ? 1 : 1 + depth_of(status, status->hosts[host->parent]);
}

static json_t *with_link(json_t *entry, const Hp__Status__Host *host)
{
    const Hp__Traffic *traffic = host->traffic;

    json_object_set_new(entry, "rtt_us", traffic ? json_integer(traffic->round_trip) : json_null());
    json_object_set_new(entry, "sent", traffic ? json_integer((json_int_t)traffic->sent) : json_null());
    json_object_set_new(entry, "received",
                        traffic ? json_integer((json_int_t)traffic->received) : json_null());
    return entry;
}

static void status_as_json(const Hp__Status *status)
{
    json_t *hosts = json_array();

    for (size_t i = 0; status && i < status->n_hosts; i++) {
        const Hp__Status__Host *host = status->hosts[i];
        const char *parent = host->parent < 0 ? status->host : status->hosts[host->parent]->host;
        json_t *entry = json_pack("{so so si ss ss sb so si si}", "host", hp_json_text(host->host), "parent",
                                  hp_json_text(parent), "depth", (int)depth_of(status, host), "transport",
                                  host->transport, "state", host->state, "relay", host->relay, "login_by",
                                  *host->login_by ? hp_json_text(host->login_by) : json_null(), "pid",
                                  (int)host->pid, "commands", (int)host->commands);
        json_array_append_new(hosts, with_link(entry, host));
    }
    hp_json_print(json_pack("{so so so}", "host", hp_json_text(hp_host_name()), "pid",
                            status ? json_integer(status->pid) : json_null(), "hosts", hosts));
}

static void draw_branches(const Hp__Status *status, const bool *is_last, int32_t index, bool own)
{
    if (index < 0)
        return;
    draw_branches(status, is_last, status->hosts[index]->parent, false);
    fputs(own ? (is_last[index] ? "└─ " : "├─ ") : (is_last[index] ? "   " : "│  "), stdout);
}

static void draw_tree(const Hp__Status *status)
{
    bool *is_last = hp_alloc(status->n_hosts), *has_child = hp_alloc(status->n_hosts + 1);
    size_t widest = 0;

    for (size_t i = status->n_hosts; i-- > 0;) {
        const Hp__Status__Host *host = status->hosts[i];
        is_last[i] = !has_child[host->parent + 1];
        has_child[host->parent + 1] = true;
        widest = HP_MAX(widest, 3 * depth_of(status, host) + strlen(host->host));
    }
    printf("%s  (agent %u)\n", status->host, status->pid);
    for (size_t i = 0; i < status->n_hosts; i++) {
        const Hp__Status__Host *host = status->hosts[i];
        draw_branches(status, is_last, (int32_t)i, true);
        printf("%-*s  %-7s  %-4s  agent %u", (int)(widest - 3 * depth_of(status, host)), host->host,
               host->state, host->transport, host->pid);
        if (host->commands > 0)
            printf(", %u command%s", host->commands, host->commands == 1 ? "" : "s");
        puts(host->relay ? "" : ", leaf only");
    }
    free(has_child);
    free(is_last);
}

static int status_main(struct hp_command_line *line)
{
    Hp__Status *status = hp_survey_tree(line);

    if (line->json)
        status_as_json(status);
    else if (status)
        draw_tree(status);
    else
        printf("no agent is running on %s\n", hp_host_name());
    hp_message_free(status);
    return 0;
}

const struct hp_subcommand hp_status_subcommand = {
    .name = "status",
    .arguments = "",
    .summary = "draw the tree",
    .options = (const struct hp_option[]){ HP_JSON_OPTION, { 0 } },
    .main = status_main,
};
