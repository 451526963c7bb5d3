#include "proxy/trace/document.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "protocol/trace/topic.h"
#include "proxy/json.h"
#include "proxy/status_json.h"
#include "proxy/text_file.h"
#include "proxy/trace/launches.h"
#include "proxy/trace/words.h"
#include "system/os.h"

const char *hp_text_at(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));

    return text ? text : "";
}

int64_t hp_number_at(const json_t *object, const char *key)
{
    const int64_t largest = INT64_MAX >> 8; /* So that a few can be added. */

    return HP_MAX(-largest, HP_MIN(json_integer_value(json_object_get(object, key)), largest));
}

static json_t *take_text(char *text)
{
    json_t *value = hp_json_text(text);

    free(text);
    return value;
}

json_t *hp_document_event(const Hp__Event *event)
{
    return json_pack("{sI so so sb ss si so}", "time_us", (json_int_t)hp_wall_time(event->time), "host",
                     hp_json_text(event->host), "text", take_text(hp_event_words(event)), "remote",
                     event->remote, "subsystem", hp_subsystem_name(event->subsystem), "level",
                     (int)event->level, "id", hp_json_integer_if(event->launch, (json_int_t)event->launch));
}

static json_t *usage_of(const Hp__Usage *usage)
{
    if (!usage)
        return json_null();
    return json_pack("{sI sI sI}", "wall_us", (json_int_t)usage->wall, "cpu_us", (json_int_t)usage->cpu,
                     "peak_memory", (json_int_t)usage->peak_memory);
}

static const char *state_of(const Hp__Result *result)
{
    if (!result)
        return "running";
    if (result->failure)
        return "failed";
    return result->signal ? "killed" : result->status ? "exited" : "ok";
}

static json_t *command_of(const Hp__Event *event, const Hp__Usage *usage)
{
    const Hp__Summary *summary = event->summary;
    const Hp__Result *result = summary->result;
    hp_time phases[HP_PHASES], length = 0;
    json_t *times = json_object();

    hp_phases_of(summary, usage, phases);
    for (Hp__Phase phase = 0; phase < (Hp__Phase)HP_PHASES; phase++) {
        json_object_set_new(times, hp_phase_name(phase), json_integer(phases[phase]));
        length += phases[phase];
    }
    bool exited = result && !result->failure;
    return json_pack("{sI so so ss so sI sI ss so so so so so}", "id", (json_int_t)event->launch, "host",
                     hp_json_text(event->host), "program", hp_json_text(summary->program), "state",
                     state_of(result), "ending", take_text(hp_ending_words(event->host, result)), "began_us",
                     (json_int_t)hp_wall_time(event->time - length), "length_us", (json_int_t)length, "phase",
                     hp_phase_name(summary->phase), "phases_us", times, "status",
                     exited && !result->signal ? json_integer(result->status) : json_null(), "signal",
                     exited && result->signal ? json_integer(result->signal) : json_null(), "outcome",
                     result ? json_string(hp_outcome_name(result->outcome)) : json_null(), "usage",
                     usage_of(usage));
}

/* Events of one time stay in the order in which they were recorded. */
struct placed {
    const Hp__Event *event;
    size_t place;
};

static int by_time(const void *left, const void *right)
{
    const struct placed *a = left, *b = right;

    return a->event->time != b->event->time ? HP_ORDER(a->event->time, b->event->time)
                                            : HP_ORDER(a->place, b->place);
}

static int by_command(const void *left, const void *right)
{
    const Hp__Event *a = ((const struct placed *)left)->event, *b = ((const struct placed *)right)->event;

    return a->seat != b->seat ? HP_ORDER(a->seat, b->seat) : HP_ORDER(a->command, b->command);
}

/* What a command used is told at its own end, so that exits can merge on their way up. */
static const Hp__Usage *find_usage(const struct placed *ending, const struct placed *usages, size_t count)
{
    const Hp__Result *result = ending->event->summary->result;
    const struct placed *found = bsearch(ending, usages, count, sizeof *usages, by_command);

    return result && result->usage ? result->usage : found ? found->event->usage : NULL;
}

static void add_summary(json_t *commands, json_t *events, const Hp__Event *told, const Hp__Usage *usage)
{
    Hp__Event event = *told;

    event.usage = (Hp__Usage *)usage;
    json_array_append_new(commands, command_of(told, usage));
    if (told->summary->result)
        json_array_append_new(events, hp_document_event(&event));
}

static void add_events(json_t *commands, json_t *events, const Hp__Trace *trace)
{
    struct placed *all = hp_alloc(trace->n_events * sizeof *all),
                  *usages = hp_alloc(trace->n_events * sizeof *all);
    size_t usage_count = 0;

    for (size_t i = 0; i < trace->n_events; i++) {
        all[i] = (struct placed){ trace->events[i], i };
        if (all[i].event->usage)
            usages[usage_count++] = all[i];
    }
    qsort(all, trace->n_events, sizeof *all, by_time);
    qsort(usages, usage_count, sizeof *usages, by_command);
    for (const struct placed *at = all; at < all + trace->n_events; at++) {
        if (at->event->summary)
            add_summary(commands, events, at->event, find_usage(at, usages, usage_count));
        else
            json_array_append_new(events, hp_document_event(at->event));
    }
    free(all);
    free(usages);
}

json_t *hp_document_of(const Hp__Trace *trace)
{
    json_t *commands = json_array(), *events = json_array();

    if (trace)
        add_events(commands, events, trace);
    json_t *document =
        json_pack("{si ss so sI si so so so}", "format", HP_TRACE_FORMAT, "version", HP_VERSION, "host",
                  hp_json_text(hp_host_name()), "time_us", (json_int_t)hp_wall_time(hp_clock()), "unanswered",
                  trace ? (int)trace->unanswered : 0, "commands", commands, "events", events, "tree",
                  hp_status_json(trace ? trace->tree : NULL));
    hp_stragglers_mark(document);
    return document;
}

const json_t *hp_document_part(const json_t *document, size_t part)
{
    return part == 0 ? document : json_array_get(json_object_get(document, "other_origins"), part - 1);
}

char *hp_document_id_of(const json_t *command)
{
    const char *origin = hp_text_at(command, "origin");

    return hp_format("%" PRId64 "%s%s", hp_number_at(command, "id"), *origin ? "@" : "", origin);
}

json_t *hp_document_load(const char *path, struct hp_error *error)
{
    struct hp_text_file file = { 0 };
    struct hp_buffer text = { 0 };
    json_error_t mistake;

    if (hp_text_file_open(&file, path, error) < 0)
        return NULL;
    for (const char *line; (line = hp_text_file_line(&file)); hp_buffer_add_text(&text, "\n"))
        hp_buffer_add_text(&text, line);
    hp_text_file_close(&file);
    json_t *document = json_loads(hp_buffer_text(&text), 0, &mistake);
    hp_buffer_free(&text);
    if (!document)
        hp_fail(error, HP__CODE__USAGE, "%s:%d is no trace of hproxy's: %s", path, mistake.line,
                mistake.text);
    else if (hp_number_at(document, "format") < 1 || !json_is_array(json_object_get(document, "commands")))
        hp_fail(error, HP__CODE__USAGE, "%s is no trace of hproxy's", path);
    else if (hp_number_at(document, "format") > HP_TRACE_FORMAT)
        hp_fail(error, HP__CODE__USAGE, "%s is from hproxy %.20s; read it with that release or a later one",
                path, hp_text_at(document, "version"));
    if (error->code == HP__CODE__NONE)
        return document;
    json_decref(document);
    return NULL;
}

int hp_document_write(const json_t *document, FILE *file)
{
    const char *key, *before = "{\n";
    const json_t *value;

    json_object_foreach((json_t *)document, key, value)
    {
        json_t *name = json_string(key);
        fputs(before, file);
        json_dumpf(name, file, JSON_ENCODE_ANY);
        json_decref(name);
        fputs(": ", file);
        for (size_t i = 0; i < json_array_size(value); i++) {
            fputs(i == 0 ? "[\n" : ",\n", file);
            json_dumpf(json_array_get(value, i), file, JSON_ENCODE_ANY);
        }
        if (json_array_size(value) > 0)
            fputs("\n]", file);
        else
            json_dumpf(value, file, JSON_ENCODE_ANY);
        before = ",\n";
    }
    return fputs("\n}\n", file) < 0 || fflush(file) != 0 || ferror(file) ? -1 : 0;
}
