#include "proxy/trace/fetch.h"

#include <stdlib.h>
#include <string.h>

#include "proxy/fatal.h"
#include "proxy/json.h"
#include "proxy/trace/document.h"
#include "proxy/view/glance.h"
#include "system/os.h"

static void keep_trace(void *context, const Hp__Trace *trace)
{
    *(json_t **)context = hp_document_of(trace);
}

static bool has_commands(const json_t *document)
{
    return json_array_size(json_object_get(document, "commands")) > 0;
}

/* One launch or, for 0, the `latest` few. Returns NULL if the origin does not answer. */
static json_t *fetch(const struct hp_command_line *line, const struct hp_known_origin *origin,
                     uint64_t launch, uint32_t latest)
{
    json_t *document = NULL;
    struct hp_command_line asking = *line;

    asking.action = HP_TRACE;
    asking.launch = launch;
    asking.latest = latest;
    if (origin->tree)
        hp_origin_ask(&asking, origin, (struct hp_listener){ .context = &document, .trace = keep_trace });
    const json_t *commands = json_object_get(document, "commands");
    for (size_t i = 0; origin->socket && i < json_array_size(commands); i++)
        json_object_set_new(json_array_get(commands, i), "origin", hp_json_text(origin->name));
    return document;
}

json_t *hp_document_fetch_latest(const struct hp_command_line *line, uint32_t count)
{
    struct hp_origins origins = hp_glance_find_origins(line);
    json_t *whole = NULL, *others = json_array();

    hp_origins_tell_silent(&origins);
    for (size_t i = 0; i < origins.count; i++) {
        json_t *part = fetch(line, &origins.at[i], 0, count);
        if (!origins.at[i].socket)
            whole = part;
        else if (has_commands(part))
            json_array_append_new(others, part);
        else
            json_decref(part);
    }
    whole = whole ? whole : hp_document_of(NULL);
    json_object_set_new(whole, "other_origins", others);
    hp_origins_free(&origins);
    return whole;
}

bool hp_is_launch_id(const char *word)
{
    const char *rest = word + strspn(word, "0123456789"), *colon = strrchr(rest, ':');

    return rest > word && (!*rest || (*rest == '@' && colon && hp_is_number(colon + 1)));
}

static json_t *fetch_by_id(const struct hp_command_line *line, const char *id)
{
    struct hp_origins origins = hp_glance_find_origins(line);
    const char *name = hp_after_label(id, "@");
    uint64_t launch = strtoull(id, NULL, 10);
    json_t *document = NULL;

    for (size_t i = 0; i < origins.count && launch != 0 && !document; i++)
        if (*name ? strcmp(name, origins.at[i].name) == 0 : !origins.at[i].socket)
            document = fetch(line, &origins.at[i], launch, 0);
    if (!has_commands(document)) {
        hp_origins_tell_silent(&origins);
        hp_fatal("no agent on %s remembers command %s; `hproxy trace` lists the recent ones", hp_host_name(),
                 id);
    }
    hp_origins_free(&origins);
    return document;
}

json_t *hp_document_named(const struct hp_command_line *line, const char *word)
{
    struct hp_error error = { 0 };
    json_t *document = hp_is_launch_id(word) ? fetch_by_id(line, word) : hp_document_load(word, &error);

    if (!document)
        hp_fatal("%s", error.why);
    return document;
}
