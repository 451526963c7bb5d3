#include <stdlib.h>

#include "proxy/call.h"
#include "proxy/options.h"
#include "proxy/own_agent.h"
#include "system/agent_socket.h"

static int up_main(struct hp_command_line *line)
{
    line->action = HP_UP;
    return hp_call(line, NULL);
}

static int down_main(struct hp_command_line *line)
{
    line->action = HP_DOWN;
    line->force = hp_option(line, "--force");
    int status = hp_parent_of_this_process().socket ? hp_call(line, NULL) : 0;
    struct hp_rendezvous rendezvous;
    hp_rendezvous_init(&rendezvous, line->config.settings.runtime_dir, line->config.settings.job);
    struct hp_agent_sockets agents = hp_agent_sockets_list(&rendezvous);
    for (size_t i = 0; i < agents.count; i++) {
        line->origin = agents.at[i].name;
        int its_status = agents.at[i].is_in_scope && !agents.at[i].is_logins ? hp_call(line, NULL) : 0;
        status = HP_MAX(status, its_status);
    }
    free(agents.at);
    return status;
}

const struct hp_subcommand hp_up_subcommand = {
    .name = "up",
    .arguments = "HOSTS",
    .summary = "start agents ahead of use",
    .hosts = HP_NEEDS_HOSTS,
    .main = up_main,
};

const struct hp_subcommand hp_down_subcommand = {
    .name = "down",
    .arguments = "[HOSTS]",
    .summary = "stop agents; by default all, this host's too",
    .hosts = HP_MAY_HAVE_HOSTS,
    .options = (const struct hp_option[]){ { .name = "--force", .help = "end their commands too" }, { 0 } },
    .main = down_main,
};
