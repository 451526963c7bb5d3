#include "agent/sample/tasks.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "agent/sample/commands.h"
#include "agent/sample/node.h"
#include "agent/sample/ranks.h"
#include "protocol/frame.h"
#include "system/os.h"

int hp_sample_main(char **argv)
{
    Hp__Sample sample = HP__SAMPLE__INIT;

    hp_sample_commands(&sample);
    hp_sample_ranks(&sample, "/sys/devices/system/cpu");
    if (argv[1])
        sample.node = hp_sample_node();
    sample.clock = hp_clock();
    struct hp_frame packed = hp_message_pack(&sample);
    return hp_write_all(STDOUT_FILENO, packed.payload, packed.length) < 0;
}

static bool is_among(char *const *ids, const char *id)
{
    while (*ids && strcmp(*ids, id) != 0)
        ids++;
    return *ids != NULL;
}

/* Returns whether all that still live have got it. */
static bool signal_command(const Hp__Sample__Command *command, int signal, long rank)
{
    bool delivered = true;

    for (size_t i = 0; i < command->n_processes; i++) {
        const Hp__Sample__Process *process = command->processes[i];
        bool would_pass_it_on = signal != SIGKILL && signal != SIGCONT && command->n_processes > 1 &&
                                strcmp(process->name, "hproxy-launch") == 0;
        if ((rank >= 0 && process->rank != rank) || would_pass_it_on)
            continue;
        if (kill((pid_t)process->pid, signal) < 0 && errno != ESRCH) {
            dprintf(STDERR_FILENO, "cannot signal process %u: %s\n", process->pid, strerror(errno));
            delivered = false;
        }
        if (signal == SIGTERM || signal == SIGHUP) /* As a shell does: a stopped process would not notice. */
            kill((pid_t)process->pid, SIGCONT);
    }
    return delivered;
}

int hp_kill_main(char **argv)
{
    Hp__Sample sample = HP__SAMPLE__INIT;
    bool delivered = true;

    if (!argv[1] || !argv[2])
        return EXIT_FAILURE;
    hp_sample_commands(&sample);
    for (size_t i = 0; i < sample.n_commands; i++)
        if (is_among(argv + 3, sample.commands[i]->id))
            delivered &=
                signal_command(sample.commands[i], (int)strtol(argv[1], NULL, 10), strtol(argv[2], NULL, 10));
    return delivered ? EXIT_SUCCESS : EXIT_FAILURE;
}
