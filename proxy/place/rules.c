/* What each option means when the others are left out. */
#include "proxy/place/private.h"

static bool is_part(enum hp_level level)
{
    return level >= HP_LEVEL_THREAD && level <= HP_LEVEL_PACKAGE;
}

/* Unasked, nothing is bound: a program with threads would be held to one core, and two jobs on a host would
 * share the same ones. */
static enum hp_level bind_level(const struct hp_place_request *request)
{
    const struct hp_place_options *options = request->options;
    bool writes_rankfile = options->export == HP_EXPORT_RANKFILE;

    if (options->bind_to != HP_LEVEL_UNSET)
        return options->bind_to == HP_LEVEL_NONE && writes_rankfile ? HP_LEVEL_NODE : options->bind_to;
    if (request->rankfile_path || options->cpus_per_rank > 0)
        return HP_LEVEL_THREAD; /* Which widens nothing. */
    if (is_part(options->map_by))
        return options->map_by;
    if (request->memory_rule.nodes == HP_MEMORY_LOCAL)
        return HP_LEVEL_NUMA;
    return writes_rankfile ? HP_LEVEL_CORE : HP_LEVEL_NONE;
}

static struct hp_map_rule map_rule(const struct hp_place_request *request)
{
    const struct hp_place_options *options = request->options;
    bool of_threads = options->map_by == HP_LEVEL_THREAD || options->bind_to == HP_LEVEL_THREAD;
    bool follows_binding = (options->map_by == HP_LEVEL_UNSET || options->map_by == HP_LEVEL_NODE) &&
                           options->cpus_per_rank == 0;
    enum hp_level across = follows_binding ? request->bind_to : options->map_by;

    if (!is_part(across) || (across <= HP_LEVEL_CORE && options->cpus_per_rank > 1))
        across = HP_LEVEL_NODE;
    return (struct hp_map_rule){ .unit =
                                     of_threads || request->rankfile_path ? HP_LEVEL_THREAD : HP_LEVEL_CORE,
                                 .across = across,
                                 .cpus_per_rank = HP_MAX(options->cpus_per_rank, 1) };
}

int hp_rules_settle(struct hp_place_request *request, struct hp_error *error)
{
    const struct hp_place_options *options = request->options;
    const char *mapping = options->ranks_per_host > 0         ? "--ppn"
                          : options->cpus_per_rank > 0        ? "--cpus-per-rank"
                          : options->map_by != HP_LEVEL_UNSET ? "--map-by"
                                                              : NULL;

    if (options->rankfile && mapping)
        return hp_fail(error, HP__CODE__USAGE,
                       "%s cannot be used with --rankfile, which places every rank itself", mapping);
    if (request->rankfile_path && mapping)
        return hp_fail(
            error, HP__CODE__USAGE,
            "%s cannot be used with %s, which binds every rank itself; to use only its hosts, add --bind-to",
            mapping, request->rankfile_path);
    if (hp_memory_rule_read(&request->memory_rule, options->membind, options->physical, error) < 0)
        return -1;
    if (options->export != HP_EXPORT_NONE && request->memory_rule.nodes != HP_MEMORY_ANYWHERE)
        return hp_fail(error, HP__CODE__USAGE,
                       "--membind cannot be used with --write, as no such file can hold it");
    request->bind_to = bind_level(request);
    request->map_rule = map_rule(request);
    return 0;
}

bool hp_rules_concern_hardware(const struct hp_place_request *request)
{
    return request->bind_to != HP_LEVEL_NONE || request->memory_rule.nodes != HP_MEMORY_ANYWHERE ||
           request->options->cpus_per_rank > 0 || request->options->map_by == HP_LEVEL_THREAD;
}
