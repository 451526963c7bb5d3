#include "proxy/launch/launch.h"

#include <errno.h>
#include <stdlib.h>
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
    { .name = "--label",
      .aliases = "-l",
      .synonyms = "-prepend-rank -tag-output",
      .help = "put the rank's number before each line of output" },
    { .name = "--no-stdin", .help = "leave stdin alone, instead of giving it to rank 0" },
    HP_ENV_OPTION("-genv"),
    HP_CWD_OPTION("-wdir -wd -D --chdir"),
    { 0 },
};

/* Those of Hydra's and Open MPI's mpirun, and of srun. */
static const struct hp_foreign_option foreign_options[] = {
    HP_FOREIGN_PLACE_OPTIONS,
    { "-H -host -w --nodelist", "give --hosts, where n1 has a slot for each core, and n1:1 has one" },
    { "-f -hostfile -machinefile -F --nodefile", "give --hosts @FILE" },
    { "-x", "give --env for mpirun's variable, or --hosts 'n[1-4]!n2' for srun's hosts to leave out" },
    { "--exclude -nolocal", "leave hosts out as in --hosts 'n[1-4]!n2'" },
    { "--export -genvall -genvlist -genvnone -envall -envlist -envnone",
      "ranks get your environment, and --env adds to it" },
    { "-mca -gmca", "set the variable instead, as in --env OMPI_MCA_NAME=VALUE" },
    { "-o --output -e --error -outfile-pattern -errfile-pattern -output-filename",
      "to keep the ranks' output, redirect it, and add --label to tell them apart" },
    { "-i --input -stdin", "stdin goes to rank 0, unless you give --no-stdin" },
    { "-t --time", "give --timeout with a unit, as in --timeout 30m" },
    { "-J --job-name", "a job gets its name from sbatch or salloc; for a jump host, give -o ProxyJump=HOST" },
    { "-p --partition", "sbatch or salloc chooses the partition; for sshd's port, give -o Port=N" },
    { "-A --account -C --constraint -G --gpus --gres --mem --mem-per-cpu --exclusive --qos --reservation",
      "it runs on hosts that you already have; ask sbatch or salloc for resources" },
    { "-display-map", "give --report-bindings" },
    { "--test-only -do-not-launch", "give --dry-run" },
    { "-launcher -launcher-exec", "give --bootstrap or --bootstrap-command" },
    { "-iface", "give --interface" },
    { "--mpi", "ranks are always served PMI-1" },
    { "--multi-prog -configfile --app", "it runs one program, which can choose by HPROXY_RANK" },
    { "-q -Q --quiet -K --kill-on-bad-exit --allow-run-as-root", "leave it out, as that is the default" },
    { 0 },
};

/* Hydra's -genv and -env take a name and a value as two words, unless the first has both. */
static size_t take_hydras_variable(struct hp_command_line *line, char **words)
{
    if ((strcmp(words[0], "-genv") != 0 && strcmp(words[0], "-env") != 0) || !words[1] ||
        strchr(words[1], '=') || !words[2])
        return 0;
    char *variable = hp_format("%s=%s", words[1], words[2]);
    hp_option_set(line, "--env", variable);
    free(variable);
    return 3;
}

/* mpirun's A : B would run only A, with B among its arguments. */
static void refuse_several_programs(const struct hp_command_line *line)
{
    for (size_t i = 0; !line->has_double_dash && i + 1 < line->words.count; i++)
        if (strcmp(line->words.at[i], ":") == 0)
            hp_fatal("`hproxy launch` runs one program, so for A : B use mpirun; if \":\" is an argument, "
                     "write -- before the program");
}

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
    line->no_stdin |= hp_option(line, "--no-stdin") != NULL;
    refuse_several_programs(line);
    hp_options_apply_env_and_cwd(line);
    if (line->words.count == 0 && !chosen.dry_run)
        hp_fatal("`hproxy launch` needs a program to run");
    /* Other hosts may know only $PWD. */
    if (!line->cwd && !chosen.dry_run && !(line->cwd = get_current_dir_name()))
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
    .foreign_options = foreign_options,
    .ssh_letters = "o46",
    .take_unusual = take_hydras_variable,
    .main = launch_main,
};
