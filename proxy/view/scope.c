#include "proxy/view/scope.h"

#include <stdlib.h>
#include <string.h>

#include "proxy/survey.h"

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

struct hp_view_scope hp_view_scope_of_tree(const struct hp_command_line *line)
{
    struct hp_command_line asking = hp_glancing(line);
    Hp__Status *tree = hp_survey_tree(&asking);
    struct hp_view_scope scope = { .relays = line->config.settings.relays };

    if (!tree)
        return scope;
    enrol(&scope, tree->host, true, true);
    for (size_t i = 0; i < tree->n_hosts; i++)
        if (tree->hosts[i]->commands > 0 || strcmp(tree->hosts[i]->state, "retired") != 0)
            enrol(&scope, tree->hosts[i]->host, tree->hosts[i]->relay, tree->hosts[i]->shares_home);
    hp_message_free(tree);
    make_distinct(&scope.hosts);
    make_distinct(&scope.trusted);
    make_distinct(&scope.at_home);
    return scope;
}

void hp_view_scope_free(struct hp_view_scope *scope)
{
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
