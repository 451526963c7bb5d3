/* What follows the hosts on a host file's line: KEY=VALUE, or Grid Engine's columns. */
#include <stdlib.h>
#include <string.h>

#include "proxy/hosts/file/reader.h"

static int fail_twice(const char *what, const char *word, struct hp_error *error)
{
    return hp_fail(error, HP__CODE__USAGE, "\"%.60s\" gives the %s a second time; keep one", word, what);
}

static int take_slots(size_t *slots, const char *word, const char *value, struct hp_error *error)
{
    return *slots == HP_NO_SLOTS ? hp_slots_parse(value, slots, error) : fail_twice("slots", word, error);
}

static int take_text(const char **text, const char *what, const char *word, struct hp_error *error)
{
    if (*text)
        return fail_twice(what, word, error);
    *text = strchr(word, '=') + 1;
    return 0;
}

static int take_assignment(struct hp_attributes *attributes, const char *word, struct hp_error *error)
{
    const char *value = strchr(word, '=') + 1;
    char *key = hp_strndup(word, (size_t)(value - 1 - word));

    if (hp_matches_any("slots,cpu,count", key))
        take_slots(&attributes->slots, word, value, error);
    else if (hp_matches_any("max[-_]slots,max[-_]cpu,max[-_]count,slots[-_]max,cpu[-_]max,count[-_]max", key))
        take_slots(&attributes->most_slots, word, value, error);
    else if (hp_matches_any("user,username,user[-_]name", key))
        take_text(&attributes->user, "user", word, error);
    else if (hp_matches_any("port", key))
        take_text(&attributes->port, "port", word, error);
    else if (hp_matches_any("binding", key))
        take_text(&attributes->binding, "binding", word, error);
    else if (!hp_matches_any("ifhn", key)) /* It concerns only MPICH's own launcher. */
        hp_fail(error, HP__CODE__USAGE,
                "\"%.60s\" is not known; the keys are slots, max_slots, user, port, binding and ifhn", word);
    free(key);
    return error->code == HP__CODE__NONE ? 0 : -1;
}

int hp_attributes_parse(struct hp_attributes *attributes, char *const *words, struct hp_error *error)
{
    *attributes = HP_NO_ATTRIBUTES;
    if (*words && hp_is_number(*words)) {
        if (hp_slots_parse(*words++, &attributes->slots, error) < 0)
            return -1;
        if (*words && strchr(*words, '@') && !strchr(*words, '=')) /* QUEUE@HOST, and its processors */
            words += words[1] ? 2 : 1;
    }
    for (; *words; words++) {
        if (!strchr(*words, '='))
            return hp_fail(
                error, HP__CODE__USAGE,
                "\"%.60s\" cannot follow a host, since it could be pssh's user, another host, an alias "
                "or an attribute; write USER@HOST, give each host its own line, or put # before it",
                *words);
        if (take_assignment(attributes, *words, error) < 0)
            return -1;
    }
    return 0;
}

static int settle_slots(const struct hp_attributes *attributes, const char *name, size_t *slots,
                        struct hp_error *error)
{
    bool has_limit = attributes->most_slots != HP_NO_SLOTS;

    if (*slots != HP_NO_SLOTS && attributes->slots != HP_NO_SLOTS)
        return fail_twice("slots", name, error);
    if (*slots == HP_NO_SLOTS)
        *slots = attributes->slots != HP_NO_SLOTS ? attributes->slots
                 : has_limit                      ? attributes->most_slots
                                                  : 1;
    if (has_limit && *slots > attributes->most_slots)
        return hp_fail(error, HP__CODE__USAGE, "\"%.60s\" has more slots than its max_slots; correct one",
                       name);
    return 0;
}

int hp_attributes_apply(const struct hp_attributes *attributes, char **name, size_t *slots,
                        struct hp_error *error)
{
    if (attributes->user && strchr(*name, '@'))
        return fail_twice("user", *name, error);
    if (attributes->port && hp_after(*name, "ssh://"))
        return fail_twice("port", *name, error);
    if (attributes->user && hp_name_add_user(name, attributes->user, error) < 0)
        return -1;
    if (attributes->port && hp_name_add_port(name, attributes->port, error) < 0)
        return -1;
    return settle_slots(attributes, *name, slots, error);
}
