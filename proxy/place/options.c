#include "proxy/place/options.h"

#include <strings.h>
#include <unistd.h>

#include "proxy/fatal.h"
#include "proxy/options.h"

struct word {
    const char *text;
    int meaning;
};

/* The first is only for --map-by. Those after "none" are other launchers' spellings. */
static const struct word levels[] = {
    { "node", HP_LEVEL_NODE },      { "hwthread", HP_LEVEL_THREAD },
    { "core", HP_LEVEL_CORE },      { "l3", HP_LEVEL_L3 },
    { "numa", HP_LEVEL_NUMA },      { "package", HP_LEVEL_PACKAGE },
    { "none", HP_LEVEL_NONE },      { "l3cache", HP_LEVEL_L3 },
    { "socket", HP_LEVEL_PACKAGE }, { NULL, 0 },
};

static const struct word exports[] = {
    { "rankfile", HP_EXPORT_RANKFILE },
    { "hostfile", HP_EXPORT_HOSTFILE },
    { "machinefile", HP_EXPORT_MACHINEFILE },
    { NULL, 0 },
};

/* 0 if the option is absent. */
static int choose(const struct hp_command_line *line, const char *option, const struct word *words,
                  const char *choices)
{
    const char *value = hp_option(line, option);

    for (; value && words->text; words++)
        if (strcasecmp(value, words->text) == 0)
            return words->meaning;
    if (value)
        hp_fatal("%s is \"%s\", but must be %s", option, value, choices);
    return 0;
}

struct hp_place_options hp_place_options_read(const struct hp_command_line *line)
{
    return (struct hp_place_options){
        .ranks = hp_option_count(line, "--ranks"),
        .ranks_per_host = hp_option_count(line, "--ppn"),
        .cpus_per_rank = hp_option_count(line, "--cpus-per-rank"),
        .map_by = (enum hp_level)choose(line, "--map-by", levels,
                                        "hwthread, core, l3, numa, package, node or none"),
        .bind_to =
            (enum hp_level)choose(line, "--bind-to", levels + 1, "hwthread, core, l3, numa, package or none"),
        .membind = hp_option(line, "--membind"),
        .rankfile = hp_option(line, "--rankfile"),
        .oversubscribe = hp_option(line, "--oversubscribe") != NULL,
        .physical = hp_option(line, "--physical") != NULL,
        .export = (enum hp_export)choose(line, "--write", exports, "rankfile, hostfile or machinefile"),
    };
}

void hp_place_pass_view(struct hp_command_line *line)
{
    for (char **variable = environ; *variable; variable++)
        if (hp_after(*variable, "HWLOC_"))
            hp_strings_add(&line->env, *variable);
    line->keeps_affinity = true;
}
