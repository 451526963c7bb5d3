#include "proxy/view/glance.h"

#include <stdlib.h>
#include <string.h>

#include "protocol/base/index.h"
#include "proxy/options.h"

struct glance {
    struct hp_command_line line;
    const struct hp_strings *hosts;
    char *const *task;
    struct hp_dictionary places;         /* Of the hosts. */
    const struct hp_known_origin **ways; /* One for each host; NULL while it has none. */
    struct hp_answer *answers;
};

static struct hp_command_line glancing(const struct hp_command_line *line)
{
    struct hp_command_line asking = *line;

    asking.patience = hp_option_time(line, "--wait", HP_SECOND);
    asking.cwd = "/"; /* The home directory may hang. */
    return asking;
}

struct hp_origins hp_glance_find_origins(const struct hp_command_line *line)
{
    struct hp_command_line asking = glancing(line);

    asking.config.settings.verbose = 0; /* To `trace`, -v means how much to show. */
    return hp_origins_find(&asking);
}

bool hp_glance_can_use(const Hp__Status__Host *host)
{
    return host->commands > 0 || strcmp(host->state, "retired") != 0;
}

static void offer(struct glance *glance, const char *host, const struct hp_known_origin *origin)
{
    char **wanted = hp_dictionary_find(&glance->places, host);

    if (wanted && !glance->ways[wanted - glance->hosts->at])
        glance->ways[wanted - glance->hosts->at] = origin;
}

static void offer_tree(struct glance *glance, const struct hp_known_origin *origin)
{
    offer(glance, origin->tree->host, origin);
    for (size_t i = 0; i < origin->tree->n_hosts; i++)
        if (hp_glance_can_use(origin->tree->hosts[i]))
            offer(glance, origin->tree->hosts[i]->host, origin);
}

static void choose_ways(struct glance *glance, const struct hp_origins *origins)
{
    for (size_t i = 0; i < glance->hosts->count; i++)
        hp_dictionary_add(&glance->places, &glance->hosts->at[i]);
    for (size_t i = 0; i < origins->count; i++)
        if (origins->at[i].tree)
            offer_tree(glance, &origins->at[i]);
    for (size_t i = 0; i < glance->hosts->count; i++)
        hp_dictionary_remove(&glance->places, &glance->hosts->at[i]);
}

/* The caller's own origin gets all that are left, also by an origin that has ended meanwhile. */
static void ask_through(struct glance *glance, const struct hp_known_origin *origin)
{
    struct hp_command_line asking = hp_origin_line(&glance->line, origin);
    size_t *places = hp_alloc(glance->hosts->count * sizeof *places);

    asking.hosts = (struct hp_strings){ 0 };
    for (size_t i = 0; i < glance->hosts->count; i++) {
        if (origin->socket ? glance->ways[i] != origin : glance->answers[i].result != NULL)
            continue;
        places[asking.hosts.count] = i;
        hp_strings_add(&asking.hosts, glance->hosts->at[i]);
    }
    struct hp_answer *answers = hp_survey(&asking, glance->task);
    for (size_t i = 0; i < asking.hosts.count; i++) {
        struct hp_answer earlier = glance->answers[places[i]];
        glance->answers[places[i]] = answers[i];
        answers[i] = earlier;
    }
    hp_answers_free(answers, asking.hosts.count);
    hp_strings_free(&asking.hosts);
    free(places);
}

struct hp_answer *hp_glance(const struct hp_command_line *line, const struct hp_origins *origins,
                            const struct hp_strings *hosts, char *const *task)
{
    struct glance glance = {
        .line = glancing(line),
        .hosts = hosts,
        .task = task,
        .ways = hp_alloc(hosts->count * sizeof(struct hp_known_origin *)),
        .answers = hp_alloc(hosts->count * sizeof *glance.answers),
    };

    if (line->ssh_options.count == 0) /* With options, a name may mean another machine than in a tree. */
        choose_ways(&glance, origins);
    for (size_t i = 0; i < origins->count; i++)
        if (origins->at[i].socket)
            ask_through(&glance, &origins->at[i]);
    ask_through(&glance, &(struct hp_known_origin){ 0 });
    free(glance.ways);
    return glance.answers;
}
