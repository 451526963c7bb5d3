#include "proxy/view/scope.h"

#include <stdlib.h>
#include <string.h>

static int compare_names(const void *left, const void *right)
{
    return strverscmp(*(char *const *)left, *(char *const *)right);
}

static void make_distinct(struct hp_strings *names)
{
    struct hp_strings kept = { 0 };

    if (names->count > 0)
        qsort(names->at, names->count, sizeof(char *), compare_names);
    for (size_t i = 0; i < names->count; i++)
        if (i == 0 || strcmp(names->at[i - 1], names->at[i]) != 0)
            hp_strings_add(&kept, names->at[i]);
    hp_strings_free(names);
    *names = kept;
}

bool hp_names_include(const struct hp_strings *sorted, const char *name)
{
    return sorted->count > 0 && bsearch(&name, sorted->at, sorted->count, sizeof(char *), compare_names);
}

static void enrol(struct hp_view_scope *scope, const char *host, bool trusted, bool at_home)
{
    hp_strings_add(&scope->hosts, host);
    if (trusted)
        hp_strings_add(&scope->trusted, host);
    if (at_home)
        hp_strings_add(&scope->at_home, host);
}

static void enrol_tree(struct hp_view_scope *scope, const Hp__Status *tree)
{
    enrol(scope, tree->host, true, true);
    for (size_t i = 0; i < tree->n_hosts; i++)
        if (hp_glance_can_use(tree->hosts[i]))
            enrol(scope, tree->hosts[i]->host, tree->hosts[i]->relay, tree->hosts[i]->shares_home);
}

/* One that has retired with nothing to finish is about to end, and a look must not start another. */
static bool is_worth_a_look(const struct hp_known_origin *origin)
{
    return origin->tree && (!origin->tree->retired || origin->tree->busy);
}

struct hp_view_scope hp_view_scope_of_trees(const struct hp_command_line *line)
{
    struct hp_view_scope scope = { .origins = hp_glance_find_origins(line),
                                   .relays = line->config.settings.relays };

    for (size_t i = 0; i < scope.origins.count; i++)
        if (is_worth_a_look(&scope.origins.at[i]))
            enrol_tree(&scope, scope.origins.at[i].tree);
    make_distinct(&scope.hosts);
    make_distinct(&scope.trusted);
    make_distinct(&scope.at_home);
    return scope;
}

void hp_view_scope_free(struct hp_view_scope *scope)
{
    hp_origins_free(&scope->origins);
    hp_strings_free(&scope->hosts);
    hp_strings_free(&scope->trusted);
    hp_strings_free(&scope->at_home);
}

/* A host that we log in to may come to hang below the one that named it, which is then lent its ticket. */
static bool may_lead_to(const struct hp_view_scope *scope, const char *from, const char *to)
{
    return hp_names_include(&scope->at_home, from) ||
           (hp_names_include(&scope->trusted, from) && hp_is_plain_host(to) &&
            hp_matches_any(scope->relays, to));
}

struct hp_strings hp_view_scope_onward(const struct hp_view_scope *scope, const struct hp_readings *readings)
{
    struct hp_strings hosts = { 0 };

    for (size_t i = 0; i < readings->count; i++) {
        const Hp__Sample *sample = readings->at[i]->sample;
        for (size_t j = 0; sample && j < sample->n_onward_hosts; j++)
            if (!hp_names_include(&scope->hosts, sample->onward_hosts[j]) &&
                may_lead_to(scope, readings->at[i]->host, sample->onward_hosts[j]))
                hp_strings_add(&hosts, sample->onward_hosts[j]);
    }
    make_distinct(&hosts);
    return hosts;
}
