#include "proxy/own_agent.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "system/agent_socket.h"
#include "system/installation.h"
#include "system/job.h"
#include "system/spawn.h"

/* The agent outlives us and serves other callers, so it gets next to nothing of ours. */
static struct hp_strings agents_variables(void)
{
    struct hp_strings variables = { 0 };

    hp_strings_add(&variables, "PATH=/usr/bin:/bin");
    for (char **variable = environ; *variable; variable++)
        if (hp_after(*variable, "HOME=") || hp_after(*variable, "HPROXY_NODE=") ||
            hp_after(*variable, HP_STEP_VARIABLE "="))
            hp_strings_add(&variables, *variable);
    return variables;
}

static int start_agent(int listener, void *context, struct hp_error *error)
{
    const struct hp_settings *settings = context;
    char *argv[] = { hp_public_path("hproxy-agent"), "--serve", (char *)settings->runtime_dir,
                     (char *)settings->job, NULL };
    const int fds[] = { HP_FD_INHERITED, HP_FD_INHERITED, HP_FD_CAPTURED, listener };
    struct hp_strings variables = agents_variables();
    struct hp_buffer said = { 0 };
    int status = hp_capture(argv, variables.at, fds, &said);

    if (status < 0 && errno != ECHILD)
        hp_fail(error, HP__CODE__LOCAL, "cannot run %s: %s", argv[0], strerror(errno));
    else if (status < 0 ? said.length > 0 : status != 0)
        hp_fail(error, HP__CODE__LOCAL, "%s failed: %s", argv[0], hp_buffer_text(&said));
    hp_buffer_free(&said);
    hp_strings_free(&variables);
    free(argv[0]);
    return error->code == HP__CODE__NONE ? 0 : -1;
}

struct hp_parent hp_parent_of_this_process(void)
{
    char *rest = getenv("HPROXY_PARENT");
    struct hp_parent parent = { 0 };

    if (!rest)
        return parent;
    parent.seat = strtoull(rest, &rest, 16);
    parent.command = *rest == '.' ? strtoull(rest + 1, &rest, 16) : 0;
    parent.socket = hp_after(rest, ".");
    return parent;
}

int hp_own_agent_connect(const struct hp_command_line *line, bool may_nest, struct hp_rendezvous *rendezvous,
                         struct hp_error *error)
{
    const struct hp_settings *settings = &line->config.settings;
    const char *parent = may_nest ? hp_parent_of_this_process().socket : NULL;

    hp_rendezvous_init(rendezvous, settings->runtime_dir, settings->job);
    if (line->origin)
        return hp_agent_socket_connect(line->origin);
    int fd = parent && hp_agent_socket_is_in_scope(parent, rendezvous) ? hp_agent_socket_connect(parent) : -1;
    if (fd >= 0 || hp_rendezvous_open(rendezvous, error) < 0)
        return fd;
    if (line->action == HP_DOWN || (line->hosts.count == 0 && line->action != HP_FOLLOW))
        return hp_rendezvous_connect(rendezvous);
    return hp_rendezvous_join(rendezvous, start_agent, (void *)settings, error);
}
