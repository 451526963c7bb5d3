#include "proxy/display/trouble.h"

#include <stdlib.h>
#include <string.h>

#include "proxy/display.h"
#include "proxy/hosts/hosts.h"
#include "proxy/signal_names.h"

char *hp_trouble_describe(const char *hosts, const Hp__Result *result)
{
    int signal = (int)result->signal;

    if (result->failure) {
        struct hp_error error = hp_error_unpack(result->failure);
        char *words = hp_error_describe(&error, hosts, result->outcome);
        char *line = hp_format(*result->trace ? "%s; trace: %s" : "%s%s", words, result->trace);
        free(words);
        return line;
    }
    if (result->out_of_memory)
        return hp_format("the command on %s " HP_KILLED_FOR_MEMORY, hosts);
    if (signal != 0)
        return hp_format("the command on %s was killed by %s (%s)", hosts, hp_signal_name(signal),
                         strsignal(signal));
    return hp_format("the command on %s exited with status %u", hosts, result->status);
}

void hp_trouble_tell(const char *indent, const char *hosts, const Hp__Result *result)
{
    char *description = hp_trouble_describe(hosts, result);

    hp_say("%s%s", indent, description);
    free(description);
}

void hp_trouble_tell_killed(struct hp_strings *hosts, hp_time kill_grace)
{
    if (hosts->count == 0)
        return;
    char *folded = hp_hosts_fold(hosts->at, hosts->count);
    hp_say(
        "had to KILL processes on %s, which still ran %g s after TERM; raise kill-grace if they need longer",
        folded, hp_seconds(kill_grace));
    free(folded);
    hp_strings_free(hosts);
}

static int kind_of(const Hp__Result *result)
{
    if (!result)
        return 0;
    return result->failure
               ? -(int)(result->failure->code << 2 | result->outcome)
               : (int)((uint32_t)result->out_of_memory << 16 | result->signal << 8 | result->status);
}

int hp_trouble_compare(const Hp__Result *a, const Hp__Result *b)
{
    if (kind_of(a) != kind_of(b) || !a || !b || !a->failure || !b->failure)
        return kind_of(a) - kind_of(b);
    return strcmp(a->failure->why, b->failure->why);
}
