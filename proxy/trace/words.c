#include "proxy/trace/words.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "protocol/trace/topic.h"
#include "proxy/display/trouble.h"
#include "proxy/launcher.h"
#include "proxy/words.h"

enum { LONGEST_NAME = 64 };

char *hp_program_words(const struct hp_strings *command, bool is_exact)
{
    static const char plain[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+,-./:@_~";
    enum hp_launcher launcher = hp_launcher_of(command);
    const char *first = command->at[0] + strspn(command->at[0], " \t\n");
    size_t length = is_exact ? strlen(first) : strspn(first, plain);

    if (launcher != HP_NO_LAUNCHER)
        return hp_strdup(launcher == HP_HYDRA ? "hydra-proxy" : "open-mpi-daemon");
    const char *slash = memrchr(first, '/', length), *name = slash ? slash + 1 : first;
    if (name == first + length || !strchr(" \t\n;&|<>", first[length]))
        return hp_strdup("shell-script");
    return hp_strndup(name, HP_MIN((size_t)(first + length - name), LONGEST_NAME));
}

char *hp_ending_words(const char *host, const Hp__Result *result)
{
    if (!result)
        return hp_strdup("not finished");
    if (result->failure || result->signal || result->out_of_memory)
        return hp_trouble_describe(host, result);
    if (result->outcome == HP__OUTCOME__NOT_STARTED)
        return hp_strdup("done");
    return hp_format("ended with status %u", result->status);
}

/* Leaves out those of no length. */
static char *phases_words(const hp_time *phases)
{
    struct hp_strings parts = { 0 };

    for (Hp__Phase phase = 0; phase < (Hp__Phase)HP_PHASES; phase++)
        if (phases[phase] >= HP_MILLISECOND / 20)
            hp_strings_take(&parts, hp_format("%s %s", hp_phase_name(phase), hp_span(phases[phase]).text));
    char *words = hp_join(parts.at, parts.count, ", ");
    hp_strings_free(&parts);
    return words;
}

void hp_phases_of(const Hp__Summary *summary, const Hp__Usage *usage, hp_time *phases)
{
    for (size_t i = 0; i < HP_PHASES; i++)
        phases[i] = i < summary->n_phases ? summary->phases[i] : 0;
    hp_time missed = usage ? HP_MIN(usage->wall - phases[HP__PHASE__IN_RUN], phases[HP__PHASE__IN_SPAWN]) : 0;
    phases[HP__PHASE__IN_SPAWN] -= HP_MAX(missed, 0);
    phases[HP__PHASE__IN_RUN] += HP_MAX(missed, 0);
}

static char *summary_words(const Hp__Event *event)
{
    const Hp__Result *result = event->summary->result;
    hp_time phases[HP_PHASES];

    hp_phases_of(event->summary, result && result->usage ? result->usage : event->usage, phases);
    char *ending = hp_ending_words(event->host, result), *times = phases_words(phases);
    char *words = hp_format("command %" PRIu64 "%s%s%s%s%s", event->launch,
                            result && result->failure ? " failed: " : " ", ending, *times ? " (" : "", times,
                            *times ? ")" : "");
    free(ending);
    free(times);
    return words;
}

char *hp_event_words(const Hp__Event *event)
{
    if (event->summary)
        return hp_make_printable(summary_words(event));
    if (!event->usage)
        return hp_make_printable(hp_strdup(event->text));
    return hp_make_printable(hp_format("%s after %s: %s of CPU, %s at peak", event->text,
                                       hp_span(event->usage->wall).text, hp_span(event->usage->cpu).text,
                                       hp_size((double)event->usage->peak_memory).text));
}
