#include <stdlib.h>

#include "proxy/call.h"
#include "proxy/options.h"
#include "proxy/origins.h"
#include "proxy/own_agent.h"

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
    struct hp_agent_sockets agents = hp_origins_list_sockets(line);
    for (size_t i = 0; i < agents.count; i++) {
        line->origin = agents.at[i].name;
        int its_status = agents.at[i].is_logins ? 0 : hp_call(line, NULL);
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
