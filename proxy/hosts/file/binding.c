/* The CPUs that a host file gives its ranks. Such a file becomes a rankfile, or is refused. */
#include <stdlib.h>
#include <string.h>

#include "proxy/hosts/file/reader.h"

#define OR_CHOOSE "or choose the CPUs with --bind-to"

/* Hydra's binding=user:0+4,1+5 has the OS CPUs of each rank between commas. */
static void take_hydra_binding(struct hp_file_reader *reader, const char *host, size_t slots,
                               const char *binding)
{
    const char *list = hp_after(binding, "user:");
    struct hp_strings ranks = { 0 };

    if (!list || list[strspn(list, HP_DIGITS "+-,")]) {
        hp_fail(reader->error, HP__CODE__USAGE,
                "\"binding=%.60s\" is not a list of CPUs; write binding=user:0,1, " OR_CHOOSE, binding);
        return;
    }
    hp_strings_split(&ranks, list, ",");
    if (ranks.count < slots)
        hp_fail(reader->error, HP__CODE__USAGE,
                "\"binding=%.60s\" has CPUs for %zu of %zu ranks; add the rest, " OR_CHOOSE, binding,
                ranks.count, slots);
    for (size_t i = 0; i < slots && reader->error->code == HP__CODE__NONE; i++) {
        for (char *plus = ranks.at[i]; (plus = strchr(plus, '+'));)
            *plus = ',';
        hp_rankfile_add(reader->bound, host, ranks.at[i], reader->line, reader->error);
    }
    hp_strings_free(&ranks);
}

void hp_binding_take(struct hp_file_reader *reader, const struct hp_hosts *hosts,
                     const struct hp_attributes *attributes)
{
    bool binds = attributes->cpus || (attributes->binding && strcmp(attributes->binding, "none") != 0);

    reader->has_unbound_line |= !binds;
    if (binds && hosts->names.count != 1)
        hp_fail(reader->error, HP__CODE__USAGE,
                "CPUs are given for %zu hosts at once; give each host its own line, " OR_CHOOSE,
                hosts->names.count);
    else if (attributes->cpus)
        hp_rankfile_add(reader->bound, hosts->names.at[0], attributes->cpus, reader->line, reader->error);
    else if (binds)
        take_hydra_binding(reader, hosts->names.at[0], hosts->slots[0], attributes->binding);
    if (reader->has_unbound_line && reader->bound->count > 0)
        hp_fail(reader->error, HP__CODE__USAGE,
                "only some of the lines bind their ranks; give each a binding=, " OR_CHOOSE);
}
