#include "proxy/view/readings.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "proxy/fatal.h"
#include "proxy/hosts/hosts.h"
#include "proxy/view/scope.h"
#include "proxy/words.h"

static void make_sample_plain(Hp__Sample *sample)
{
    for (size_t i = 0; i < sample->n_commands; i++) {
        Hp__Sample__Command *command = sample->commands[i];
        hp_make_printable(command->id);
        hp_make_printable(command->text);
        for (size_t j = 0; j < command->n_processes; j++) {
            hp_make_printable(command->processes[j]->name);
            hp_make_printable(command->processes[j]->command_line);
            hp_make_printable(command->processes[j]->cpus);
        }
    }
    for (size_t i = 0; sample->node && i < sample->node->n_ports; i++) {
        hp_make_printable(sample->node->ports[i]->name);
        hp_make_printable(sample->node->ports[i]->state);
    }
    for (size_t i = 0; i < sample->n_onward_hosts; i++)
        hp_make_printable(sample->onward_hosts[i]);
}

static Hp__Reading *reading_new(const char *host)
{
    Hp__Reading *reading = hp_alloc(sizeof *reading);

    hp__reading__init(reading);
    reading->host = hp_make_printable(hp_strdup(host));
    return reading;
}

Hp__Reading *hp_reading_of_trouble(const char *host, const char *trouble)
{
    Hp__Reading *reading = reading_new(host);

    reading->trouble = hp_make_printable(hp_strdup(trouble));
    return reading;
}

static Hp__Reading *reading_from(const char *host, const struct hp_answer *answer, enum hp_extent extent)
{
    const struct hp_buffer *output = &answer->output;

    if (answer->result && answer->result->failure)
        return hp_reading_of_trouble(host, answer->result->failure->why);
    Hp__Sample *sample = hp_answer_is_good(answer)
                             ? hp_message_unpack(&hp__sample__descriptor, output->bytes, output->length)
                             : NULL;
    if (!sample || (extent == HP_WITH_NODES && !sample->node)) {
        hp_message_free(sample);
        return hp_reading_of_trouble(host, "its sample was cut short");
    }
    Hp__Reading *reading = reading_new(host);
    make_sample_plain(reading->sample = sample);
    return reading;
}

void hp_readings_add(struct hp_readings *readings, Hp__Reading *reading)
{
    readings->at = hp_grow(readings->at, readings->count, sizeof(Hp__Reading *));
    readings->at[readings->count++] = reading;
}

/* The launches of the caller's own origin go by their numbers alone, as in its traces. */
static void shorten_ids(Hp__Sample *sample, const struct hp_known_origin *own)
{
    for (size_t i = 0; sample && i < sample->n_commands; i++) {
        Hp__Sample__Command *command = sample->commands[i];
        char *origin = strchr(command->id, '@');
        if (command->full_id != protobuf_c_empty_string)
            free(command->full_id);
        command->full_id = hp_strdup(command->id);
        if (own && origin && strcmp(origin + 1, own->name) == 0)
            *origin = '\0';
    }
}

void hp_readings_take(struct hp_readings *readings, const struct hp_command_line *line,
                      const struct hp_origins *origins, const struct hp_strings *hosts, enum hp_extent extent)
{
    struct hp_answer *answers = hp_glance(
        line, origins, hosts, (char *[]){ "sample", extent == HP_WITH_NODES ? "node" : NULL, NULL });

    for (size_t i = 0; i < hosts->count; i++) {
        Hp__Reading *reading = reading_from(hosts->at[i], &answers[i], extent);
        shorten_ids(reading->sample, hp_origins_own(origins));
        hp_readings_add(readings, reading);
    }
    hp_answers_free(answers, hosts->count);
}

/* Returns whether there were any that had no reading yet. */
static bool take_onward(struct hp_readings *readings, const struct hp_command_line *line,
                        const struct hp_view_scope *scope, enum hp_extent extent)
{
    struct hp_strings onward = hp_view_scope_onward(scope, readings), unread = { 0 };

    for (size_t i = 0; i < onward.count; i++)
        if (!hp_readings_find(readings, onward.at[i]))
            hp_strings_add(&unread, onward.at[i]);
    bool found = unread.count > 0;
    hp_readings_take(readings, line, &scope->origins, &unread, extent);
    hp_readings_sort(readings);
    hp_strings_free(&unread);
    hp_strings_free(&onward);
    return found;
}

struct hp_readings hp_readings_take_all(const struct hp_command_line *line, enum hp_extent extent)
{
    struct hp_readings readings = { 0 };
    struct hp_view_scope scope = hp_view_scope_of_trees(line);
    bool are_named = line->hosts.count > 0;

    if (!are_named)
        hp_origins_tell_silent(&scope.origins);
    hp_readings_take(&readings, line, &scope.origins, are_named ? &line->hosts : &scope.hosts, extent);
    while (!are_named && take_onward(&readings, line, &scope, extent)) {
        hp_view_scope_free(&scope);
        scope = hp_view_scope_of_trees(line);
    }
    hp_view_scope_free(&scope);
    return readings;
}

static int compare_readings(const void *left, const void *right)
{
    return strverscmp((*(Hp__Reading *const *)left)->host, (*(Hp__Reading *const *)right)->host);
}

void hp_readings_sort(struct hp_readings *readings)
{
    if (readings->count > 0)
        qsort(readings->at, readings->count, sizeof(void *), compare_readings);
}

Hp__Reading *hp_readings_find(const struct hp_readings *sorted, const char *host)
{
    const Hp__Reading *key = &(Hp__Reading){ .host = (char *)host };
    Hp__Reading **found =
        sorted->count ? bsearch(&key, sorted->at, sorted->count, sizeof(void *), compare_readings) : NULL;

    return found ? *found : NULL;
}

void hp_readings_free(struct hp_readings *readings)
{
    for (size_t i = 0; i < readings->count; i++)
        hp_message_free(readings->at[i]);
    free(readings->at);
    *readings = (struct hp_readings){ 0 };
}

int hp_readings_verdict(const struct hp_readings *readings)
{
    struct hp_strings silent = { 0 };

    for (size_t i = 0; i < readings->count; i++)
        if (!readings->at[i]->sample)
            hp_strings_add(&silent, readings->at[i]->host);
    if (silent.count == 0)
        return 0;
    char *folded = hp_hosts_fold(silent.at, silent.count);
    fflush(stdout);
    fprintf(stderr, "hproxy: no answer from %s\n", folded);
    free(folded);
    hp_strings_free(&silent);
    return HP_EXIT_FAILURE;
}
