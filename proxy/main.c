/* hproxy lives for one call, and talks only to the agent on its own host. */
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "proxy/call.h"
#include "proxy/fatal.h"
#include "proxy/report.h"
#include "proxy/request.h"
#include "proxy/system_ssh.h"
#include "system/os.h"

int main(int argc, char **argv)
{
    static struct hp_command_line line;
    int status = 0;

    (void)argc;
    hp_fill_standard_fds();
    hp_command_line_parse(&line, argv);
    if (line.action == HP_HELP) {
        hp_report_help();
    } else if (line.action == HP_SHOW_VERSION) {
        puts("hproxy " HP_VERSION);
    } else if (line.action == HP_CONFIG) {
        hp_report_config(&line.config, line.json);
    } else if (line.action == HP_HOSTS) {
        hp_hosts_show(line.hosts_to_show, line.hosts_form);
    } else if (line.needs_ssh) {
        hp_ssh_hand_over(&line, line.needs_ssh);
    } else {
        hp_close_from(STDERR_FILENO + 1); /* Hydra's exit waits for whoever holds its sockets. */
        status = hp_call(&line);
        if (line.force && line.hosts.count == 0)
            hp_request_stop_retired(&line);
    }
    if (fflush(stdout) != 0 || ferror(stdout))
        hp_fatal("cannot write to stdout: %s", strerror(errno));
    return status;
}
