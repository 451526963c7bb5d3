#include "proxy/command_line.h"

#include <stdlib.h>
#include <string.h>

#include "proxy/fatal.h"
#include "proxy/hosts/hosts.h"
#include "proxy/scheduler_form.h"
#include "proxy/ssh_form.h"
#include "proxy/subcommand_form.h"

enum { MOST_VERBOSE = 3 };

static int read_hosts(struct hp_command_line *line, struct hp_error *error)
{
    struct hp_hosts hosts = { 0 };

    if (hp_hosts_read(&hosts, line->hosts_text, error) < 0)
        return -1;
    hp_hosts_merge(&hosts);
    line->hosts = hosts.names;
    free(hosts.slots);
    return 0;
}

void hp_command_line_take_hosts(struct hp_command_line *line, const char *text)
{
    struct hp_error error = { 0 };

    line->hosts_text = text;
    if (read_hosts(line, &error) < 0)
        hp_fatal("%s", error.why);
}

bool hp_runs_commands(const struct hp_command_line *line)
{
    return line->action == HP_SSH_FORM || line->action == HP_RUN || line->action == HP_TASK ||
           line->action == HP_COPY;
}

int hp_command_line_parse(struct hp_command_line *line, char **argv, struct hp_error *error)
{
    line->server_alive_interval = line->server_alive_count_max = -1;
    if (hp_scheduler_form_take(line, argv + 1))
        return 0;
    int name = hp_ssh_form_parse(line, argv, error);
    if (name < 0 || (line->subcommand && hp_subcommand_form_parse(line, argv + name, error) < 0))
        return -1;
    if (line->wants_help || line->wants_version)
        return 0;
    if (line->verbosity > 0)
        hp_config_choose(&line->config, "verbose",
                         (char[]){ (char)('0' + HP_MIN(line->verbosity, MOST_VERBOSE)), '\0' }, "-v");
    return line->hosts_text ? read_hosts(line, error) : 0;
}
