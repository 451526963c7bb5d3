/* What a user asks of placement. docs/placement.md has the meanings. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum { HP_MOST_RANKS = 1000000 };

/* Parts of a host, smallest first, and then what else --map-by and --bind-to take. */
enum hp_level {
    HP_LEVEL_UNSET,
    HP_LEVEL_THREAD,
    HP_LEVEL_CORE,
    HP_LEVEL_L3,
    HP_LEVEL_NUMA,
    HP_LEVEL_PACKAGE,
    HP_LEVEL_NODE,
    HP_LEVEL_NONE
};

enum hp_export { HP_EXPORT_NONE, HP_EXPORT_RANKFILE, HP_EXPORT_HOSTFILE, HP_EXPORT_MACHINEFILE };

/* Starts zeroed. */
struct hp_place_options {
    const char *hosts; /* NULL for the allocation, else a rankfile's hosts, else this host. */
    size_t ranks, ranks_per_host, cpus_per_rank;
    enum hp_level map_by, bind_to;
    const char *membind, *rankfile;
    bool oversubscribe, physical;
    enum hp_export export; /* With one, there is only a report, as in a dry run. */
};

/* Rows for a subcommand's table. */
/* clang-format off */
#define HP_PLACE_OPTIONS                                                                                \
    { .name = "--ranks", .value = "N", .aliases = "-n -np", .synonyms = "--ntasks",                      \
      .help = "start N ranks (default: one in each slot)" },                                            \
    { .name = "--ppn", .value = "N", .aliases = "-ppn", .synonyms = "-npernode --ntasks-per-node",      \
      .help = "put N ranks on each host" },                                                             \
    { .name = "--oversubscribe", .synonyms = "-O --overcommit",                                         \
      .help = "allow more ranks than slots, and let them share CPUs" },                                 \
    { .name = "--map-by", .value = "PART",                                                              \
      .help = "deal ranks in turn to each hwthread, core, l3, numa, package or node" },                 \
    { .name = "--bind-to", .value = "PART",                                                             \
      .help = "bind each rank to its hwthread, core, l3, numa or package, or to none" },                \
    { .name = "--cpus-per-rank", .value = "N", .synonyms = "-cpus-per-proc",                            \
      .help = "give each rank N cores; N threads with hwthread" },                                      \
    { .name = "--membind", .value = "POLICY",                                                           \
      .help = "keep memory local, interleave it, or keep it on NUMA nodes as in 0-1" },                 \
    { .name = "--rankfile", .value = "FILE", .aliases = "-rf",                                          \
      .help = "take each rank's host and CPUs from an Open MPI rankfile" },                             \
    { .name = "--physical",                                                                             \
      .help = "read numbers as the operating system's, not as hwloc's logical ones" },                  \
    { .name = "--write", .value = "KIND",                                                               \
      .help = "only print a rankfile or hostfile for Open MPI, or a machinefile for Hydra" }

/* Rows for its table of foreign options: mpirun's and srun's for placement. */
#define HP_FOREIGN_PLACE_OPTIONS                                                                        \
    { "-c", "give -n for mpirun's number of ranks, or --cpus-per-rank for srun's CPUs" },               \
    { "--cpus-per-task", "give --cpus-per-rank, which counts cores" },                                  \
    { "-N --nodes", "give --ppn for mpirun's ranks on each host; for srun's number of hosts, name them" }, \
    { "-pernode", "give --ppn 1" },                                                                     \
    { "-m --distribution --rank-by --ppr -bycore -bynode -byslot -npersocket --ntasks-per-socket",      \
      "--map-by and --ppn say where ranks go" },                                                        \
    { "--cpu-bind -bind-to-core -bind-to-socket -use-hwthread-cpus --hint",                             \
      "--bind-to binds ranks to a hwthread, core, l3, numa or package" },                               \
    { "-cpu-set -cpu-list", "--rankfile gives each rank its CPUs" },                                    \
    { "--mem-bind", "give --membind" }
/* clang-format on */

/* Leaves `hosts` to the caller. A mistake is fatal. */
struct hp_command_line;
struct hp_place_options hp_place_options_read(const struct hp_command_line *line);
/* Gives the call the caller's view of the hardware: its HWLOC_ variables and, on this host, its affinity. */
void hp_place_pass_view(struct hp_command_line *line);
