#include "proxy/trace/launches.h"

#include <stdlib.h>
#include <string.h>

#include "protocol/base/memory.h"
#include "proxy/trace/document.h"

#define NOTICEABLE (50 * HP_MILLISECOND)

static int by_number(const void *left, const void *right)
{
    const json_t *a = *(json_t *const *)left, *b = *(json_t *const *)right;
    int order = HP_ORDER(hp_number_at(a, "id"), hp_number_at(b, "id"));

    return order ? order : strverscmp(hp_text_at(a, "host"), hp_text_at(b, "host"));
}

json_t *hp_launches_of(const json_t *document)
{
    const json_t *commands = json_object_get(document, "commands");
    size_t count = json_array_size(commands);
    json_t **sorted = hp_alloc(count * sizeof(json_t *)), *launches = json_array(), *launch = NULL;

    for (size_t i = 0; i < count; i++)
        sorted[i] = json_array_get(commands, i);
    qsort(sorted, count, sizeof(json_t *), by_number);
    for (size_t i = 0; i < count; i++) {
        if (i == 0 || hp_number_at(sorted[i], "id") != hp_number_at(sorted[i - 1], "id"))
            json_array_append_new(launches, launch = json_array());
        json_array_append(launch, sorted[i]);
    }
    free(sorted);
    return launches;
}

static int64_t beginning_of(const json_t *launch)
{
    int64_t began = INT64_MAX;

    for (size_t i = 0; i < json_array_size(launch); i++)
        began = HP_MIN(began, hp_number_at(json_array_get(launch, i), "began_us"));
    return began;
}

/* Releases both. Each keeps its own order. */
static json_t *merge(json_t *a, json_t *b)
{
    json_t *merged = json_array();

    for (size_t i = 0, j = 0; i < json_array_size(a) || j < json_array_size(b);) {
        bool a_is_next = j == json_array_size(b) ||
                         (i < json_array_size(a) &&
                          beginning_of(json_array_get(a, i)) <= beginning_of(json_array_get(b, j)));
        json_array_append(merged, a_is_next ? json_array_get(a, i++) : json_array_get(b, j++));
    }
    json_decref(a);
    json_decref(b);
    return merged;
}

json_t *hp_launches_of_all(const json_t *document)
{
    json_t *launches = json_array();

    for (size_t part = 0; hp_document_part(document, part); part++)
        launches = merge(launches, hp_launches_of(hp_document_part(document, part)));
    return launches;
}

const json_t *hp_launch_home(const json_t *document, const json_t *launch)
{
    const char *origin = hp_text_at(json_array_get(launch, 0), "origin");
    const json_t *other;

    for (size_t part = 1; (other = hp_document_part(document, part)); part++)
        if (strcmp(hp_text_at(json_array_get(json_object_get(other, "commands"), 0), "origin"), origin) == 0)
            return other;
    return document;
}

int64_t hp_time_in(const json_t *command, Hp__Phase phase)
{
    return hp_number_at(json_object_get(command, "phases_us"), hp_phase_name(phase));
}

int64_t hp_time_between(const json_t *command, Hp__Phase first, Hp__Phase last)
{
    int64_t sum = 0;

    for (Hp__Phase phase = first; phase <= last; phase++)
        sum += HP_MAX(hp_time_in(command, phase), 0);
    return sum;
}

static int compare_times(const void *a, const void *b)
{
    return HP_ORDER(*(const int64_t *)a, *(const int64_t *)b);
}

/* The lower one, so that of two hosts the slower can stand out. */
static int64_t median_between(const json_t *launch, Hp__Phase first, Hp__Phase last)
{
    size_t count = json_array_size(launch);
    int64_t *times = hp_alloc(count * sizeof *times);

    for (size_t i = 0; i < count; i++)
        times[i] = hp_time_between(json_array_get(launch, i), first, last);
    qsort(times, count, sizeof *times, compare_times);
    int64_t median = times[(count - 1) / 2];
    free(times);
    return median;
}

/* Marks those that took over twice as long as is usual to get through `last`. Waiting for a turn is no
 * host's doing. */
static void mark_slow(const json_t *launch, Hp__Phase last, const int64_t *usual)
{
    int64_t usual_sum = median_between(launch, HP__PHASE__IN_RESOLVE, last);

    for (size_t i = 0; i < json_array_size(launch); i++) {
        json_t *command = json_array_get(launch, i);
        Hp__Phase worst = HP__PHASE__IN_RESOLVE;
        if (hp_time_between(command, HP__PHASE__IN_RESOLVE, last) <= 2 * usual_sum + NOTICEABLE)
            continue;
        for (Hp__Phase phase = worst; phase <= last; phase++)
            if (hp_time_in(command, phase) - usual[phase] > hp_time_in(command, worst) - usual[worst])
                worst = phase;
        json_object_set_new(command, "straggler",
                            json_pack("{ss sI sI}", "phase", hp_phase_name(worst), "took_us",
                                      (json_int_t)hp_time_in(command, worst), "usual_us",
                                      (json_int_t)usual[worst]));
    }
}

void hp_stragglers_mark(const json_t *document)
{
    json_t *launches = hp_launches_of(document);

    for (size_t i = 0; i < json_array_size(launches); i++) {
        const json_t *launch = json_array_get(launches, i);
        int64_t usual[HP_PHASES];
        for (Hp__Phase phase = 0; phase < (Hp__Phase)HP_PHASES; phase++)
            usual[phase] = median_between(launch, phase, phase);
        for (size_t j = 0; j < json_array_size(launch); j++)
            json_object_set_new(json_array_get(launch, j), "straggler", json_null());
        mark_slow(launch, HP__PHASE__IN_SPAWN,
                  usual); /* In a long job, a slow start would not show in the sum. */
        mark_slow(launch, HP__PHASE__IN_RUN, usual);
    }
    json_decref(launches);
}
