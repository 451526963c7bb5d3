#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "proxy/hosts/private.h"
#include "system/os.h"

/* From the closest match to the loosest. */
enum form { WHOLE, HOST, LABEL };

struct alias {
    enum form form;
    char *text;
    size_t place;
};

struct hp_roster {
    const struct hp_strings *names;
    struct alias *aliases; /* Sorted. */
    size_t count;
};

/* The caller frees. An address has no short form. */
static char *spell(const char *name, enum form form)
{
    size_t length = strlen(name);
    const char *host = form == WHOLE ? name : hp_name_host(name, &length);
    char *text = hp_strndup(host, length);

    for (char *at = text; *at && form != WHOLE; at++)
        *at = (char)tolower((unsigned char)*at);
    if (form == LABEL && text[strspn(text, HP_DIGITS ".")] && !strchr(text, ':'))
        *strchrnul(text, '.') = '\0';
    return text;
}

static int compare(const void *left, const void *right)
{
    const struct alias *a = left, *b = right;

    return a->form != b->form ? (int)a->form - (int)b->form : strcmp(a->text, b->text);
}

struct hp_roster *hp_roster_new(const struct hp_strings *names)
{
    struct hp_roster *roster = hp_alloc(sizeof *roster);

    roster->names = names;
    roster->aliases = hp_alloc(3 * names->count * sizeof *roster->aliases);
    for (size_t i = 0; i < names->count; i++)
        for (enum form form = WHOLE; form <= LABEL; form++)
            roster->aliases[roster->count++] = (struct alias){ form, spell(names->at[i], form), i };
    qsort(roster->aliases, roster->count, sizeof *roster->aliases, compare);
    return roster;
}

/* The first host whose `theirs` is the `ours` of this name, or NULL. */
static const struct alias *look_up(const struct hp_roster *roster, const char *name, enum form ours,
                                   enum form theirs)
{
    struct alias key = { .form = theirs, .text = spell(name, ours) };
    const struct alias *found = bsearch(&key, roster->aliases, roster->count, sizeof key, compare);

    while (found && found > roster->aliases && compare(found - 1, &key) == 0)
        found--;
    free(key.text);
    return found;
}

static const struct alias *closest(const struct hp_roster *roster, const char *name)
{
    static const enum form tries[][2] = {
        { WHOLE, WHOLE }, { HOST, HOST }, { HOST, LABEL }, { LABEL, HOST }
    };
    const struct alias *found = NULL;

    for (size_t i = 0; i < HP_COUNT(tries) && !found; i++)
        found = look_up(roster, name, tries[i][0], tries[i][1]);
    return found;
}

int hp_roster_find(const struct hp_roster *roster, const char *name, size_t *place, struct hp_error *error)
{
    const struct alias *found = closest(roster, name);
    char *const *names = roster->names->at;

    if (!found && strcmp(name, "localhost") == 0)
        found = closest(roster, hp_host_name());
    if (!found) {
        char *list = hp_hosts_fold(names, roster->names->count);
        hp_fail(error, HP__CODE__USAGE, "%s is not among the job's hosts, %.100s%s; give it in --hosts", name,
                list, strlen(list) > 100 ? "..." : "");
        free(list);
        return -1;
    }
    if (found + 1 < roster->aliases + roster->count && compare(found, found + 1) == 0)
        return hp_fail(error, HP__CODE__USAGE, "%s could be %s or %s; write it in full", name,
                       names[found[0].place], names[found[1].place]);
    *place = found->place;
    return 0;
}

void hp_roster_free(struct hp_roster *roster)
{
    if (!roster)
        return;
    for (size_t i = 0; i < roster->count; i++)
        free(roster->aliases[i].text);
    free(roster->aliases);
    free(roster);
}
