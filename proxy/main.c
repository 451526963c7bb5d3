/* hproxy lives for one call, and talks only to the agent on its own host. */
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "proxy/call.h"
#include "proxy/fatal.h"
#include "proxy/help.h"
#include "proxy/mistyped.h"
#include "proxy/signals.h"
#include "proxy/system_ssh.h"
#include "system/os.h"

static void parse(struct hp_command_line *line, char **argv)
{
    struct hp_error error = { 0 };

    if (hp_command_line_parse(line, argv, &error) == 0)
        return;
    const char *meant = hp_mistyped_subcommand(line);
    if (meant)
        hp_fatal("there is no command \"%s\"; did you mean `hproxy %s`? For a host of that name, %s",
                 line->hosts.at[0], meant, error.why);
    hp_fatal("%s", error.why);
}

static int carry_out(struct hp_command_line *line)
{
    hp_config_complete(&line->config);
    if (line->needs_ssh) {
        hp_mistyped_tell(line);
        hp_ssh_hand_over(line, line->needs_ssh);
    }
    if (!line->subcommand || line->hosts.count > 0)
        hp_close_from(STDERR_FILENO + 1); /* Hydra's exit waits for whoever holds its sockets. */
    if (line->subcommand)
        return line->subcommand->main(line);
    int status = hp_call(line, NULL);
    if (status == HP_EXIT_FAILURE)
        hp_mistyped_tell(line);
    return status;
}

int main(int argc, char **argv)
{
    static struct hp_command_line line;
    int status = 0;

    (void)argc;
    hp_fill_standard_fds();
    parse(&line, argv);
    if (line.wants_help)
        hp_help_print(line.subcommand);
    else if (line.wants_version)
        puts("hproxy " HP_VERSION);
    else
        status = carry_out(&line);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        hp_signals_restore(); /* A reader that has gone ends us as it would any filter. */
        hp_fatal("cannot write to stdout: %s", strerror(errno));
    }
    return status;
}
