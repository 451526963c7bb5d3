#include "proxy/launch/launch.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "proxy/fatal.h"
#include "proxy/options.h"

static const struct hp_option options[] = {
    { .name = "--hosts",
      .value = "HOSTS",
      .aliases = "-hosts",
      .help = "a list, @FILE or @job (default: the batch job's hosts, else this one)" },
    HP_PLACE_OPTIONS,
    { .name = "--report-bindings", .help = "first show each rank's host and CPUs, on stderr" },
    { .name = "--dry-run", .help = "only show them, on stdout" },
    { .name = "--json", .help = "show them as JSON" },
    { .name = "--label", .aliases = "-l", .help = "put the rank's number before each line of output" },
    { .name = "--no-stdin", .help = "leave stdin alone, instead of giving it to rank 0" },
    HP_ENV_OPTION,
    HP_CWD_OPTION,
    { 0 },
};

static int launch_main(struct hp_command_line *line)
{
    struct hp_launch_options chosen = {
        .place = hp_place_options_read(line),
        .report_bindings = hp_option(line, "--report-bindings"),
        .labels = hp_option(line, "--label"),
    };

    chosen.place.hosts = hp_option(line, "--hosts");
    chosen.dry_run = hp_option(line, "--dry-run") || chosen.place.export != HP_EXPORT_NONE;
    if (line->json && !chosen.dry_run && !chosen.report_bindings)
        hp_fatal("--json goes with --dry-run or --report-bindings; the ranks' own output is left as it is");
    line->no_stdin = hp_option(line, "--no-stdin");
    hp_options_apply_env_and_cwd(line);
    if (line->words.count == 0 && !chosen.dry_run)
        hp_fatal("`hproxy launch` needs a program to run");
    if (line->cwd)
        hp_strings_take(&line->env, hp_format("PWD=%s", line->cwd));
    else if (!chosen.dry_run && !(line->cwd = get_current_dir_name())) /* Other hosts may know only $PWD. */
        hp_fatal("cannot read the current directory: %s; give --cwd", strerror(errno));
    return hp_launch(line, &chosen);
}

const struct hp_subcommand hp_launch_subcommand = {
    .name = "launch",
    .arguments = "PROGRAM ARG...",
    .summary = "the ranks of a parallel program: placed, bound and wired up",
    .details =
        "Programs built with MPICH, MVAPICH or Intel MPI need no mpirun. Others can read HPROXY_RANK and\n"
        "HPROXY_SIZE, and use `hproxy oob`. The first rank to fail ends the job and gives its status.",
    .words = HP_COMMAND_WORDS,
    .options = options,
    .mistaken_letters = "bcempx", /* mpirun's -bind-to, -env, -machinefile and -x; srun's -c and -p */
    .main = launch_main,
};
