#include "protocol/trace/topic.h"

#include <stdlib.h>
#include <string.h>

#include "protocol/base/memory.h"
#include "protocol/base/text.h"

const char *hp_subsystem_name(Hp__Subsystem subsystem)
{
    static const char *const names[HP_SUBSYSTEMS] = { "call", "ssh", "link", "tree", "command" };

    return names[(size_t)subsystem % HP_SUBSYSTEMS];
}

bool hp_failure_is_traced(const Hp__Failure *failure)
{
    return failure && failure->code != HP__CODE__USAGE && failure->code != HP__CODE__FORWARDING &&
           failure->code != HP__CODE__PROGRAM && failure->code != HP__CODE__CANCELLED &&
           failure->code != HP__CODE__ABORTED;
}

const char *hp_phase_name(Hp__Phase phase)
{
    static const char *const names[HP_PHASES] = { "wait",        "resolve", "connect", "log in",
                                                  "agent start", "link",    "spawn",   "run" };

    return names[(size_t)phase % HP_PHASES];
}

/* Takes LEVEL or NAME=LEVEL. As with more -v than three, a higher level is the highest. */
static bool parse_one(const char *item, uint32_t *levels)
{
    const char *equals = strchr(item, '='), *digits = equals ? equals + 1 : item;
    size_t name_length = equals ? (size_t)(equals - item) : 0;
    bool known = false;

    if (!hp_is_number(digits))
        return false;
    uint32_t level = (uint32_t)HP_MIN(strtoul(digits, NULL, 10), HP_HIGHEST_LEVEL);
    for (uint32_t i = 0; i < HP_SUBSYSTEMS; i++) {
        const char *name = hp_subsystem_name((Hp__Subsystem)i);
        if (equals && (name_length != strlen(name) || strncasecmp(item, name, name_length) != 0))
            continue;
        *levels = (*levels & ~(3U << 2 * i)) | level << 2 * i;
        known = true;
    }
    return known;
}

bool hp_levels_parse(const char *text, uint32_t *levels)
{
    struct hp_strings items = { 0 };
    uint32_t parsed = 0;

    hp_strings_split(&items, text, ", \t");
    bool good = items.count > 0;
    for (int named = 0; named <= 1; named++) /* A subsystem's own level wins, wherever it stands. */
        for (size_t i = 0; i < items.count; i++)
            if ((strchr(items.at[i], '=') != NULL) == named)
                good &= parse_one(items.at[i], &parsed);
    hp_strings_free(&items);
    if (good)
        *levels = parsed;
    return good;
}

bool hp_levels_show(uint32_t levels, struct hp_topic topic)
{
    return (levels >> 2 * ((uint32_t)topic.subsystem % HP_SUBSYSTEMS) & 3) >= HP_MAX(topic.level, 1);
}
