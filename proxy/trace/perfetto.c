/* The Trace Event format: a launch is a process, each of its hosts a thread, and a phase a slice. */
#include <inttypes.h>
#include <stdlib.h>

#include "proxy/trace/document.h"
#include "proxy/trace/launches.h"
#include "proxy/trace/views.h"

struct export
{
    json_t *items, *tracks;
    int64_t first_process, last_process; /* Of the part in hand: each origin numbers its launches anew. */
};

static json_int_t process_of(struct export *export, const json_t *item)
{
    int64_t process = export->first_process + HP_MAX(hp_number_at(item, "id"), 0);

    export->last_process = HP_MAX(export->last_process, process);
    return process;
}

static void name_track(struct export *export, const char *kind, int64_t process, int64_t thread,
                       const char *name)
{
    json_array_append_new(export->items,
                          json_pack("{ss ss sI sI s{ss}}", "ph", "M", "name", kind, "pid",
                                    (json_int_t)process, "tid", (json_int_t)thread, "args", "name", name));
}

static json_int_t track_of(struct export *export, const json_t *item)
{
    char *key = hp_format("%" PRId64 " %s", (int64_t)process_of(export, item), hp_text_at(item, "host"));
    json_int_t track = hp_number_at(export->tracks, key);

    if (track == 0) {
        track = (json_int_t)json_object_size(export->tracks) + 1;
        json_object_set_new(export->tracks, key, json_integer(track));
        name_track(export, "thread_name", process_of(export, item), track, hp_text_at(item, "host"));
    }
    free(key);
    return track;
}

static void add_phases(struct export *export, const json_t *command)
{
    json_int_t at = hp_number_at(command, "began_us"), track = track_of(export, command);

    for (Hp__Phase phase = 0; phase < (Hp__Phase)HP_PHASES; at += hp_time_in(command, phase++))
        if (hp_time_in(command, phase) > 0)
            json_array_append_new(export->items, json_pack("{ss ss ss sI sI sI sI s{ss}}", "ph", "X", "cat",
                                                           "phase", "name", hp_phase_name(phase), "ts", at,
                                                           "dur", (json_int_t)hp_time_in(command, phase),
                                                           "pid", process_of(export, command), "tid", track,
                                                           "args", "ending", hp_text_at(command, "ending")));
}

static void add_instant(struct export *export, const json_t *event)
{
    json_int_t track = track_of(export, event);

    json_array_append_new(export->items,
                          json_pack("{ss ss ss ss sI sI sI}", "ph", "i", "s", "t", "cat",
                                    hp_text_at(event, "subsystem"), "name", hp_text_at(event, "text"), "ts",
                                    (json_int_t)hp_number_at(event, "time_us"), "pid",
                                    process_of(export, event), "tid", track));
}

static void add_part(struct export *export, const json_t *document)
{
    json_t *launches = hp_launches_of(document);
    const json_t *events = json_object_get(document, "events");

    name_track(export, "process_name", export->first_process, 0, "logins and links");
    for (size_t i = 0; i < json_array_size(launches); i++) {
        const json_t *launch = json_array_get(launches, i), *first = json_array_get(launch, 0);
        name_track(export, "process_name", process_of(export, first), 0, hp_text_at(first, "program"));
        for (size_t j = 0; j < json_array_size(launch); j++)
            add_phases(export, json_array_get(launch, j));
    }
    for (size_t i = 0; i < json_array_size(events); i++)
        add_instant(export, json_array_get(events, i));
    export->first_process = export->last_process = HP_MIN(export->last_process + 1, INT32_MAX);
    json_decref(launches);
}

void hp_view_perfetto(const json_t *document)
{
    struct export export = { .items = json_array(), .tracks = json_object() };

    for (size_t part = 0; hp_document_part(document, part); part++)
        add_part(&export, hp_document_part(document, part));
    json_t *whole = json_pack("{ss so}", "displayTimeUnit", "ms", "traceEvents", export.items);
    hp_document_write(whole, stdout);
    json_decref(whole);
    json_decref(export.tracks);
}
