/* hproxy lives for one call, and talks only to the agent on its own host. */
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "proxy/call.h"
#include "proxy/fatal.h"
#include "proxy/help.h"
#include "proxy/signals.h"
#include "proxy/system_ssh.h"
#include "system/os.h"

int main(int argc, char **argv)
{
    static struct hp_command_line line;
    int status = 0;

    (void)argc;
    hp_fill_standard_fds();
    hp_command_line_parse(&line, argv);
    if (line.wants_help) {
        hp_help_print(line.subcommand);
    } else if (line.wants_version) {
        puts("hproxy " HP_VERSION);
    } else if (line.needs_ssh) {
        hp_ssh_hand_over(&line, line.needs_ssh);
    } else {
        if (!line.subcommand || line.hosts.count > 0)
            hp_close_from(STDERR_FILENO + 1); /* Hydra's exit waits for whoever holds its sockets. */
        status = line.subcommand ? line.subcommand->main(&line) : hp_call(&line, NULL);
    }
    if (fflush(stdout) != 0 || ferror(stdout)) {
        hp_signals_restore(); /* A reader that has gone ends us as it would any filter. */
        hp_fatal("cannot write to stdout: %s", strerror(errno));
    }
    return status;
}
