#include "proxy/own_agent.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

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
    hp_job_add_variables(&variables);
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

int hp_own_agent_connect(const struct hp_command_line *line, struct hp_rendezvous *rendezvous,
                         struct hp_error *error)
{
    const struct hp_settings *settings = &line->config.settings;

    if (hp_rendezvous_open(rendezvous, settings->runtime_dir, settings->job, error) < 0)
        return -1;
    if (line->hosts.count == 0 && line->action != HP_FOLLOW)
        return hp_rendezvous_connect(rendezvous, 0);
    return hp_rendezvous_join(rendezvous, start_agent, (void *)settings, error);
}

static void stop_agent(const char *name, pid_t pid, bool lives)
{
    (void)name;
    if (lives)
        kill(pid, SIGTERM);
}

void hp_own_agent_stop_retired(const struct hp_command_line *line)
{
    struct hp_rendezvous rendezvous;

    if (hp_rendezvous_open(&rendezvous, line->config.settings.runtime_dir, line->config.settings.job,
                           &(struct hp_error){ 0 }) == 0)
        hp_rendezvous_each(&rendezvous, stop_agent);
}
