#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "proxy/display/groups.h"
#include "proxy/json.h"
#include "proxy/status_json.h"
#include "system/os.h"

static void draw_branches(const Hp__Status *status, const bool *is_last, int32_t index, bool own)
{
    if (index < 0)
        return;
    draw_branches(status, is_last, status->hosts[index]->parent, false);
    fputs(own ? (is_last[index] ? "└─ " : "├─ ") : (is_last[index] ? "   " : "│  "), stdout);
}

static int compare_names(const void *a, const void *b)
{
    return strverscmp((*(Hp__Status__Host *const *)a)->host, (*(Hp__Status__Host *const *)b)->host);
}

static int compare_reasons(size_t a, size_t b, void *item)
{
    Hp__Status__Host **hosts = item;

    return strcmp(hosts[a]->no_rdma, hosts[b]->no_rdma);
}

static void show_reason(size_t first, const char *folded, size_t count, void *item)
{
    Hp__Status__Host **hosts = item;

    (void)count;
    printf("no RDMA to %s: %s\n", folded, hosts[first]->no_rdma);
}

static void explain_lack_of_rdma(const Hp__Status *status)
{
    Hp__Status__Host **hosts = hp_alloc(status->n_hosts * sizeof(Hp__Status__Host *));
    struct hp_strings names = { 0 };
    size_t count = 0;

    for (size_t i = 0; i < status->n_hosts; i++)
        if (*status->hosts[i]->no_rdma)
            hosts[count++] = status->hosts[i];
    qsort(hosts, count, sizeof(Hp__Status__Host *), compare_names);
    for (size_t i = 0; i < count; i++)
        hp_strings_add(&names, hosts[i]->host);
    hp_groups_show(&names, compare_reasons, show_reason, hosts);
    hp_strings_free(&names);
    free(hosts);
}

static const char *remark_on(const struct hp_known_origin *origin)
{
    if (origin->tree->retired)
        return ", retired";
    if (origin->is_logins)
        return ", of a login";
    return origin->socket ? ", of another context" : "";
}

static void draw_tree(const struct hp_known_origin *origin)
{
    const Hp__Status *status = origin->tree;
    bool *is_last = hp_alloc(status->n_hosts), *has_child = hp_alloc(status->n_hosts + 1);
    size_t widest = 0;

    for (size_t i = status->n_hosts; i-- > 0;) {
        const Hp__Status__Host *host = status->hosts[i];
        is_last[i] = !has_child[host->parent + 1];
        has_child[host->parent + 1] = true;
        widest = HP_MAX(widest, 3 * hp_status_depth(status, host) + strlen(host->host));
    }
    printf("%s  (agent %u%s)\n", status->host, status->pid, remark_on(origin));
    for (size_t i = 0; i < status->n_hosts; i++) {
        const Hp__Status__Host *host = status->hosts[i];
        draw_branches(status, is_last, (int32_t)i, true);
        printf("%-*s  %-7s  %-4s  agent %u", (int)(widest - 3 * hp_status_depth(status, host)), host->host,
               host->state, host->transport, host->pid);
        if (host->commands > 0)
            printf(", %u command%s", host->commands, hp_plural(host->commands));
        puts(host->relay ? "" : ", leaf only");
    }
    explain_lack_of_rdma(status);
    free(has_child);
    free(is_last);
}

static int status_main(struct hp_command_line *line)
{
    line->wants_past = line->config.settings.verbose != 0 && !*line->config.settings.log_file;
    struct hp_origins origins = hp_origins_find(line);

    hp_origins_tell_silent(&origins);
    if (line->json)
        hp_json_print(hp_origins_json(&origins));
    else if (origins.count == 0)
        printf("no agent is running on %s\n", hp_host_name());
    for (size_t i = 0; i < origins.count && !line->json; i++)
        if (origins.at[i].tree)
            draw_tree(&origins.at[i]);
    hp_origins_free(&origins);
    return 0;
}

const struct hp_subcommand hp_status_subcommand = {
    .name = "status",
    .arguments = "",
    .summary = "draw the tree",
    .options = (const struct hp_option[]){ HP_JSON_OPTION, { 0 } },
    .main = status_main,
};
