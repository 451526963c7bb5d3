#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "proxy/hosts/hosts.h"
#include "proxy/trace/document.h"
#include "proxy/trace/launches.h"
#include "proxy/trace/views.h"
#include "proxy/trace/words.h"
#include "proxy/words.h"

enum { MOST_NAMED = 20, MOST_TIMELINES = 20, USUAL_ID_WIDTH = 6 };

struct totals {
    hp_time began, ended, cpu;
    uint64_t peak_memory;
    size_t count, running, troubled, measured;
    char *hosts;
};

/* What a host said, or a file holds, stays one line of text. */
HP_PRINTF(1) static void print_line(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    char *text = hp_vformat(format, arguments);
    va_end(arguments);
    puts(hp_make_printable(text));
    free(text);
}

static bool is_in_state(const json_t *command, const char *state)
{
    return strcmp(hp_text_at(command, "state"), state) == 0;
}

static struct totals totals_of(const json_t *launch)
{
    struct totals totals = { .began = HP_NEVER, .count = json_array_size(launch) };
    char **hosts = hp_alloc(totals.count * sizeof *hosts);

    for (size_t i = 0; i < totals.count; i++) {
        const json_t *command = json_array_get(launch, i), *usage = json_object_get(command, "usage");
        hp_time began = hp_number_at(command, "began_us");
        hosts[i] = (char *)hp_text_at(command, "host");
        totals.began = HP_MIN(totals.began, began);
        totals.ended = HP_MAX(totals.ended, began + hp_number_at(command, "length_us"));
        totals.running += is_in_state(command, "running");
        totals.troubled += !is_in_state(command, "running") && !is_in_state(command, "ok");
        totals.measured += json_is_object(usage);
        totals.cpu = HP_MIN(totals.cpu + HP_MAX(hp_number_at(usage, "cpu_us"), 0), HP_NEVER / 2);
        totals.peak_memory = HP_MAX(totals.peak_memory, (uint64_t)hp_number_at(usage, "peak_memory"));
    }
    totals.hosts = hp_hosts_fold(hosts, totals.count);
    free(hosts);
    return totals;
}

static char *verdict_of(const json_t *launch, const struct totals *totals)
{
    const json_t *only = totals->count == 1 ? json_array_get(launch, 0) : NULL;

    if (only && is_in_state(only, "exited"))
        return hp_format("status %" PRId64, hp_number_at(only, "status"));
    if (only && is_in_state(only, "killed"))
        return hp_format("signal %" PRId64, hp_number_at(only, "signal"));
    if (totals->troubled > 0)
        return only ? hp_strdup("failed") : hp_format("%zu failed", totals->troubled);
    return hp_strdup(totals->running > 0 ? "running" : "ok");
}

static int width_of_ids(const json_t *launches)
{
    size_t widest = USUAL_ID_WIDTH;

    for (size_t i = 0; i < json_array_size(launches); i++) {
        char *id = hp_document_id_of(json_array_get(json_array_get(launches, i), 0));
        widest = HP_MAX(widest, strlen(id));
        free(id);
    }
    return (int)widest;
}

bool hp_view_launches(const json_t *document, size_t latest)
{
    json_t *launches = hp_launches_of_all(document);
    size_t count = json_array_size(launches);
    int width = width_of_ids(launches);

    if (count > 0)
        printf("%*s  %-15s  %9s  %9s  %9s  %-10s  %-16s  %s\n", width, "ID", "BEGAN", "TOOK", "CPU", "PEAK",
               "RESULT", "PROGRAM", "HOSTS");
    for (size_t i = 0; i < count; i++) {
        const json_t *launch = json_array_get(launches, i), *first = json_array_get(launch, 0);
        struct totals totals = totals_of(launch);
        char *verdict = verdict_of(launch, &totals), *id = hp_document_id_of(first);
        if (count - i <= latest || totals.running > 0)
            print_line("%*s  %s  %9s  %9s  %9s  %-10s  %-16s  %.200s", width, id,
                       hp_local_date(totals.began).text, hp_span(totals.ended - totals.began).text,
                       totals.measured ? hp_span(totals.cpu).text : "-",
                       totals.measured ? hp_size((double)totals.peak_memory).text : "-", verdict,
                       hp_text_at(first, "program"), totals.hosts);
        free(id);
        free(verdict);
        free(totals.hosts);
    }
    json_decref(launches);
    return count > 0;
}

static bool is_shown(const json_t *event, uint32_t levels)
{
    Hp__Subsystem subsystem = HP__SUBSYSTEM__COMMAND;

    while (subsystem > 0 && strcmp(hp_subsystem_name(subsystem), hp_text_at(event, "subsystem")) != 0)
        subsystem--;
    return hp_levels_show(levels, (struct hp_topic){ subsystem, (uint32_t)hp_number_at(event, "level") });
}

/* Besides its own events: its hosts' logins during it, their troubles before it, and others' during it. */
static void print_events(const json_t *document, const json_t *launch, hp_time began, uint32_t levels)
{
    const json_t *events = json_object_get(document, "events");
    int64_t own_id = hp_number_at(json_array_get(launch, 0), "id");
    json_t *hosts = json_object();

    for (size_t i = 0; i < json_array_size(launch); i++)
        json_object_set_new(hosts, hp_text_at(json_array_get(launch, i), "host"), json_true());
    for (size_t i = 0; i < json_array_size(events); i++) {
        const json_t *event = json_array_get(events, i);
        hp_time time = hp_number_at(event, "time_us") - began;
        int64_t id = hp_number_at(event, "id");
        bool is_elsewhere = !id && !json_object_get(hosts, hp_text_at(event, "host"));
        bool is_login = strcmp(hp_text_at(event, "subsystem"), "ssh") == 0;
        if ((id && own_id && id != own_id) || !is_shown(event, levels) ||
            is_elsewhere + is_login + (time < 0) > 1)
            continue;
        print_line("%11.3f ms %s%s: %s", (double)time / (double)HP_MILLISECOND,
                   json_is_true(json_object_get(event, "remote")) ? "on " : "", hp_text_at(event, "host"),
                   hp_text_at(event, "text"));
    }
    json_decref(hosts);
}

static char *straggling_of(const json_t *command)
{
    const json_t *straggler = json_object_get(command, "straggler");

    if (!json_is_object(straggler))
        return NULL;
    return hp_format("%s took %s, where most took %s", hp_text_at(straggler, "phase"),
                     hp_span(hp_number_at(straggler, "took_us")).text,
                     hp_span(hp_number_at(straggler, "usual_us")).text);
}

static void print_section(const char *title, const json_t *launch, char *(*words_for)(const json_t *command))
{
    size_t count = 0;

    for (size_t i = 0; i < json_array_size(launch); i++) {
        const json_t *command = json_array_get(launch, i);
        char *words = words_for(command);
        if (words && count++ == 0)
            printf("\n%s\n", title);
        if (words && count <= MOST_NAMED)
            print_line("  %s: %s", hp_text_at(command, "host"), words);
        free(words);
    }
    if (count > MOST_NAMED)
        printf("  and %zu more, which --json names\n", count - MOST_NAMED);
}

static char *failure_of(const json_t *command)
{
    if (is_in_state(command, "running") || is_in_state(command, "ok"))
        return NULL;
    return hp_format("%s: %s", hp_text_at(command, "phase"), hp_text_at(command, "ending"));
}

static char *unstarted_of(const json_t *command)
{
    bool has_started = strcmp(hp_text_at(command, "phase"), hp_phase_name(HP__PHASE__IN_RUN)) == 0;

    return is_in_state(command, "running") && !has_started ? hp_strdup(hp_text_at(command, "phase")) : NULL;
}

void hp_view_timeline(const json_t *document, uint32_t levels)
{
    json_t *launches = hp_launches_of_all(document);
    size_t count = json_array_size(launches), left_out = count - HP_MIN(count, MOST_TIMELINES);

    if (count == 0)
        print_line("%s", hp_text_at(document, "error"));
    if (left_out > 0)
        printf("The latest %d of %zu commands; --json and --perfetto have all.\n\n", MOST_TIMELINES, count);
    for (size_t i = left_out; i < count; i++) {
        const json_t *launch = json_array_get(launches, i), *first = json_array_get(launch, 0);
        struct totals totals = totals_of(launch);
        char *verdict = verdict_of(launch, &totals), *id = hp_document_id_of(first);
        print_line("command %s, %s on %.200s, called on %s at %s: %s after %s", id,
                   hp_text_at(first, "program"), totals.hosts, hp_text_at(document, "host"),
                   hp_local_date(totals.began).text, verdict, hp_span(totals.ended - totals.began).text);
        putchar('\n');
        print_events(hp_launch_home(document, launch), launch, totals.began, levels);
        print_section("Stragglers, and the phase that held each:", launch, straggling_of);
        print_section("Not started yet, and their phases:", launch, unstarted_of);
        print_section("Failures, and their phases:", launch, failure_of);
        free(id);
        free(verdict);
        free(totals.hosts);
    }
    if (count > 0 && json_is_integer(json_object_get(document, "failed_rank"))) {
        putchar('\n');
        print_line("First failure: %s", hp_text_at(document, "error"));
    }
    if (hp_number_at(document, "unanswered") > 0)
        printf("\nAgents that did not give their events: %" PRId64 "\n",
               hp_number_at(document, "unanswered"));
    json_decref(launches);
}
