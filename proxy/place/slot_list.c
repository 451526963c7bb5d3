#include "proxy/place/slot_list.h"

#include <ctype.h>
#include <stdio.h>

#include "protocol/base/text.h"

/* What stands between two commas. Its scope carries over to the next, as far as a semicolon. */
struct term {
    enum { NEW_ITEM, ACROSS_HOST, WHOLE_PACKAGES, WITHIN_PACKAGE } scope;
    size_t package;
    struct hp_range range;
    bool all;
};

static bool skip(const char **at, char letter)
{
    bool found = toupper((unsigned char)**at) == letter;

    *at += found;
    return found;
}

static bool read_numbers(const char **at, struct term *term)
{
    term->all = skip(at, '*');
    return term->all || hp_range_read(at, &term->range);
}

static bool read_term(const char **at, struct term *term)
{
    bool of_packages = skip(at, 'S') || skip(at, 'P');

    if (!of_packages && term->scope == WITHIN_PACKAGE)
        skip(at, 'C');
    if (!read_numbers(at, term))
        return false;
    if (!skip(at, ':')) {
        term->scope = of_packages ? WHOLE_PACKAGES : term->scope == NEW_ITEM ? ACROSS_HOST : term->scope;
        return true;
    }
    /* In 0,1:2 the 0 could be a core or a package. */
    if (term->all || term->range.first != term->range.last || term->scope == ACROSS_HOST ||
        (term->scope == WHOLE_PACKAGES && !of_packages))
        return false;
    term->scope = WITHIN_PACKAGE;
    term->package = term->range.first;
    skip(at, 'C');
    return read_numbers(at, term);
}

/* Whether another term follows. */
static bool read_separator(const char **at, struct term *term)
{
    if (!skip(at, ';'))
        return skip(at, ',');
    skip(at, ' ');
    term->scope = NEW_ITEM;
    return true;
}

bool hp_slot_list_is_valid(const char *list)
{
    struct term term = { 0 };

    do {
        if (!read_term(&list, &term))
            return false;
    } while (read_separator(&list, &term));
    return *list == '\0';
}

/* A way to call parts by number, among some of a host's threads. */
struct naming {
    const Hp__Topology *topology;
    enum hp_level level;
    bool physical;
    struct hp_set among;
    int32_t first; /* The part that is called 0. */
    char where[32];
};

static struct naming across_host(const Hp__Topology *topology, enum hp_level level, bool physical)
{
    return (struct naming){ topology, level, physical, .among = hp_threads_of(topology, HP_LEVEL_NODE, 0) };
}

static int fail_missing(const struct naming *naming, size_t number, bool exists, struct hp_error *error)
{
    const char *noun =
        naming->physical && naming->level == HP_LEVEL_THREAD ? "CPU" : hp_level_noun(naming->level);
    struct hp_set parts = hp_parts_of(naming->topology, naming->level, &naming->among);
    size_t count = hp_set_count(&parts);

    /* hwloc keeps a package of which the job has only the memory. */
    exists |= naming->level == HP_LEVEL_PACKAGE && number < hp_part_count(naming->topology, HP_LEVEL_PACKAGE);
    if (exists || naming->physical)
        return hp_fail(error, HP__CODE__USAGE, "%s%s %zu%s is not the job's", naming->physical ? "OS " : "",
                       noun, number, naming->where);
    return hp_fail(error, HP__CODE__USAGE, "there is no %s %zu%s, only %zu %s%s %s", noun, number,
                   naming->where, count, noun, hp_plural(count), *naming->where ? "in it" : "here");
}

/* Adds all the threads of a part, which must have a usable one. */
static int add_part(const struct naming *naming, size_t number, struct hp_set *threads,
                    struct hp_error *error)
{
    bool exists = false, usable = false;

    HP_EACH_IN (thread, &naming->among) {
        if (hp_part_of(naming->topology, naming->level, thread, naming->physical) - naming->first ==
            (int32_t)number) {
            hp_set_add(threads, thread);
            exists = true;
            usable |= naming->topology->usable[thread];
        }
    }
    return usable ? 0 : fail_missing(naming, number, exists, error);
}

static int enter_package(struct naming *naming, size_t package, enum hp_level unit, struct hp_error *error)
{
    struct hp_set threads = { 0 };

    if (add_part(naming, package, &threads, error) < 0)
        return -1;
    naming->among = threads;
    naming->level = naming->physical ? HP_LEVEL_CORE : unit;
    naming->first =
        naming->physical ? 0 : hp_part_of(naming->topology, unit, hp_set_next(&threads, 0), false);
    snprintf(naming->where, sizeof naming->where, " of package %zu", package);
    return 0;
}

static int add_term(const struct term *term, const Hp__Topology *topology, struct hp_numbering numbering,
                    struct hp_set *threads, struct hp_error *error)
{
    enum hp_level unit = numbering.physical ? HP_LEVEL_THREAD : numbering.unit;
    struct naming naming =
        across_host(topology, term->scope == ACROSS_HOST ? unit : HP_LEVEL_PACKAGE, numbering.physical);
    struct hp_set named = { 0 };

    if (term->scope == WITHIN_PACKAGE && enter_package(&naming, term->package, unit, error) < 0)
        return -1;
    for (size_t number = term->range.first; !term->all && number <= term->range.last; number++)
        if (add_part(&naming, number, &named, error) < 0)
            return -1;
    HP_EACH_IN (thread, term->all ? &naming.among : &named)
        if (topology->usable[thread])
            hp_set_add(threads, thread);
    return 0;
}

int hp_slot_list_select(const char *list, const Hp__Topology *topology, struct hp_numbering numbering,
                        struct hp_set *threads, struct hp_error *error)
{
    struct term term = { 0 };

    do {
        read_term(&list, &term);
        if (add_term(&term, topology, numbering, threads, error) < 0)
            return -1;
    } while (read_separator(&list, &term));
    return 0;
}
