/* hproxy-agent is started by hproxy on the caller's host, and by a login on the others. */
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "agent/agent.h"
#include "agent/bootstrap/askpass.h"
#include "agent/bootstrap/session.h"
#include "agent/bootstrap/step_task.h"
#include "agent/child.h"
#include "agent/door.h"
#include "agent/persistent/persist.h"
#include "system/os.h"

static const char usage[] =
    "Usage: hproxy-agent --persist [options]\n"
    "\n"
    "hproxy-agent runs commands for hproxy, which starts it when it is needed.\n"
    "\n"
    "Options:\n"
    "  --persist              stay, and let hosts that share this home in without sshd\n"
    "  --port-range LOW-HIGH  ports to listen on\n"
    "  --interface NAMES      interfaces to listen on\n"
    "  --version              show the release\n"
    "  --help                 show this text\n";

static int serve(const char *runtime_dir, const char *job)
{
    static struct hp_rendezvous rendezvous;
    struct hp_error error = { 0 };

    hp_rendezvous_init(&rendezvous, hp_strdup(runtime_dir), job); /* The title overwrites the arguments. */
    if (hp_rendezvous_open(&rendezvous, &error) == 0)
        hp_door_link_ssh_config(&rendezvous); /* Our starter reads it as soon as we return. */
    if (error.code != HP__CODE__NONE || hp_agent_start(HP_CHILD_FD, &rendezvous, false, &error) < 0) {
        fprintf(stderr, "%s\n", error.why);
        return 255;
    }
    return 0;
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";

    hp_fill_standard_fds();
    hp_title_init(argc, argv);
    signal(SIGPIPE, SIG_IGN);
    if (hp_askpass_was_called(argv[0])) /* First, since a server words the question. */
        hp_askpass_main(mode);
    if (strcmp(mode, "--serve") == 0 && argc == 4)
        return serve(argv[2], argv[3]);
    if (strcmp(mode, "--step") == 0 && argc > 2)
        return hp_step_task_main(argv[2], argv[3]);
    if (strcmp(mode, "--login") == 0 && argc > 2)
        return hp_session_main(argv + 2, (size_t)argc - 2);
    if (strcmp(mode, "--persist") == 0)
        return hp_persist_main(argv + 2, (size_t)argc - 2);
    if (strcmp(mode, "--version") == 0)
        return puts("hproxy-agent " HP_VERSION) < 0;
    if (strcmp(mode, "--help") == 0)
        return fputs(usage, stdout) < 0;
    fputs(usage, stderr);
    return 255;
}
