#include "proxy/report.h"

#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "protocol/frame.h"
#include "system/os.h"

/* JSON must be UTF-8, which names and paths need not be. */
static json_t *json_text(const char *text)
{
    json_t *value = json_string(text);

    if (value)
        return value;
    char *ascii = hp_strdup(text);
    for (char *at = ascii; *at; at++)
        *at = (char)((unsigned char)*at > 0x7f ? '?' : *at);
    value = json_string(ascii);
    free(ascii);
    return value;
}

static void print_json(json_t *value)
{
    json_dumpf(value, stdout, JSON_INDENT(2));
    putchar('\n');
    json_decref(value);
}

static size_t depth_of(const Hp__Status *status, const Hp__Status__Host *host)
{
    return host->parent < 0 ? 1 : 1 + depth_of(status, status->hosts[host->parent]);
}

static void status_as_json(const Hp__Status *status)
{
    json_t *hosts = json_array();

    for (size_t i = 0; status && i < status->n_hosts; i++) {
        const Hp__Status__Host *host = status->hosts[i];
        const char *parent = host->parent < 0 ? status->host : status->hosts[host->parent]->host;
        json_array_append_new(hosts, json_pack("{so so si ss ss sb so si si}", "host", json_text(host->host),
                                               "parent", json_text(parent), "depth",
                                               (int)depth_of(status, host), "transport", host->transport,
                                               "state", host->state, "relay", host->relay, "login_by",
                                               *host->login_by ? json_text(host->login_by) : json_null(),
                                               "pid", (int)host->pid, "commands", (int)host->commands));
    }
    print_json(json_pack("{so so so}", "host", json_text(hp_host_name()), "pid",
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

void hp_report_status(const Hp__Status *status, bool json)
{
    if (json)
        status_as_json(status);
    else if (status)
        draw_tree(status);
    else
        printf("no agent is running on %s\n", hp_host_name());
    fflush(stdout);
}

void hp_report_config(const struct hp_config *config, bool json)
{
    json_t *settings = json_object();

    for (size_t i = 0; i < hp_setting_count; i++) {
        const struct hp_choice *choice = &config->choices[i];
        const char *name = hp_setting_table[i].name, *source = choice->value ? choice->source : "default";
        const char *value = choice->value ? choice->value : hp_setting_table[i].fallback;
        if (json)
            json_object_set_new(settings, name,
                                json_pack("{so so}", "value", json_text(value), "source", json_text(source)));
        else
            printf("%-17s = %-12s # %s\n", name, value, source);
    }
    if (json)
        print_json(settings);
    else
        json_decref(settings);
}

void hp_report_help(void)
{
    fputs(
        "hproxy runs commands on other hosts as ssh does, through a tree of agents that it starts itself.\n"
        "\n"
        "Usage:\n"
        "  hproxy [ssh options] [user@]HOST COMMAND...   what ssh does\n"
        "  hproxy run [options] HOSTS COMMAND...         a shell command on one host or many\n"
        "  hproxy copy HOSTS SOURCE... DEST              files and folders to every host, as cp -r would\n"
        "  hproxy up HOSTS                               start agents ahead of use\n"
        "  hproxy down [--force] [HOSTS]                 stop agents (all by default); --force ends their "
        "commands\n"
        "  hproxy status [--json] [-v]                   draw the tree; -v adds recent events\n"
        "  hproxy hosts [--fold|--count|--json] HOSTS    the names, one a line; folded; how many; with "
        "slots\n"
        "  hproxy config [--json]                        each setting, and where it came from\n"
        "  hproxy --help | --version\n"
        "\n"
        "HOSTS is a list such as n[01-16,20],gpu1!n03, or @FILE for a host file, or @job for a batch job's.\n"
        "-v shows each step, and -n leaves stdin alone.\n"
        "With MPI: mpirun -bootstrap-exec hproxy ..., or mpirun --mca plm_rsh_agent hproxy ...\n"
        "\n"
        "Options of run:\n"
        "  -b, --gather        show equal output once, under a folded list of its hosts\n"
        "  --output-dir DIR    keep each host's exact output in DIR/HOST.out and DIR/HOST.err\n"
        "  --json              each host's status and output, as JSON\n"
        "  --stdin             send stdin to every host\n"
        "  --fail-fast         at the first failure, end the rest\n"
        "  --window N          run on at most N hosts at a time\n"
        "  --env NAME[=VALUE]  set a variable\n"
        "  --cwd DIR           run there, not in the home directory\n"
        "  --exec              take the command's words as exact arguments, with no shell\n"
        "\n"
        "Settings: --NAME=VALUE, HPROXY_NAME, or NAME = VALUE in ~/.config/hproxy/config or "
        "/etc/hproxy.conf\n",
        stdout);
    for (const struct hp_setting *setting = hp_setting_table; setting < hp_setting_table + hp_setting_count;
         setting++)
        printf(*setting->fallback ? "  --%-18s %s (%s)\n" : "  --%-18s %s%s\n", setting->name, setting->help,
               setting->fallback);
    puts("\nExit status: the command's (the largest, of many); 128+N after signal N; 124 after a timeout;\n"
         "255 when hproxy itself failed.");
}
