/* What follows the hosts on a host file's line: KEY=VALUE, or Grid Engine's columns. */
#include <stdlib.h>
#include <string.h>

#include "proxy/hosts/private.h"

static int fail_twice(const char *what, const char *word, struct hp_error *error)
{
    return hp_fail(error, HP__CODE__USAGE, "\"%.60s\" gives the %s a second time; keep one", word, what);
}

static int take_slots(size_t *slots, const char *word, const char *value, struct hp_error *error)
{
    return *slots == HP_NO_SLOTS ? hp_slots_parse(value, slots, error) : fail_twice("slots", word, error);
}

static int take_port(struct hp_attributes *attributes, const char *value, struct hp_error *error)
{
    unsigned long port = strtoul(value, NULL, 10);

    if (!hp_is_number(value) || port == 0 || port > UINT16_MAX)
        return hp_fail(error, HP__CODE__USAGE, "\"%.60s\" is not a port; give 1 to 65535", value);
    attributes->port = (uint16_t)port;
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
        attributes->user = value;
    else if (hp_matches_any("port", key))
        take_port(attributes, value, error);
    else if (!hp_matches_any("binding,ifhn", key)) /* These concern only the launcher. */
        hp_fail(error, HP__CODE__USAGE,
                "\"%.60s\" is not known; the keys are slots, max_slots, user, port, binding and ifhn", word);
    free(key);
    return error->code == HP__CODE__NONE ? 0 : -1;
}

int hp_attributes_parse(struct hp_attributes *attributes, char *const *words, struct hp_error *error)
{
    *attributes = (struct hp_attributes){ .slots = HP_NO_SLOTS, .most_slots = HP_NO_SLOTS };
    if (*words && hp_is_number(*words)) {
        if (hp_slots_parse(*words++, &attributes->slots, error) < 0)
            return -1;
        if (*words && strchr(*words, '@') && !strchr(*words, '=')) /* QUEUE@HOST, and its processors */
            words += words[1] ? 2 : 1;
    }
    for (; *words; words++) {
        if (!strchr(*words, '='))
            return hp_fail(error, HP__CODE__USAGE,
                           "\"%.60s\" cannot follow a host; give each host its own line, and put # before a "
                           "comment",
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

static void replace(char **name, char *with)
{
    free(*name);
    *name = with;
}

int hp_attributes_apply(const struct hp_attributes *attributes, char **name, size_t *slots,
                        struct hp_error *error)
{
    size_t length;

    if (attributes->user && strchr(*name, '@'))
        return fail_twice("user", *name, error);
    if (attributes->user) {
        replace(name, hp_format("%s@%s", attributes->user, *name));
        if (hp_name_parse(*name, slots, error) < 0)
            return -1;
    }
    if (attributes->port && hp_after(*name, "ssh://"))
        return fail_twice("port", *name, error);
    if (attributes->port) {
        const char *host = hp_name_host(*name, &length);
        replace(name, hp_format(strchr(host, ':') ? "ssh://%.*s[%s]:%u" : "ssh://%.*s%s:%u",
                                (int)(host - *name), *name, host, attributes->port));
    }
    return settle_slots(attributes, *name, slots, error);
}
