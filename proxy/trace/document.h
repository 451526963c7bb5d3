/* A trace as JSON: what is saved, what --json prints, and what every view reads. docs/traces.md has the
 * format, which later releases must go on reading. */
#pragma once

#include <jansson.h>

#include "protocol/hproxy.pb-c.h"
#include "proxy/command_line.h"

enum { HP_TRACE_FORMAT = 1 };

json_t *hp_document_of(const Hp__Trace *trace); /* Accepts NULL. */
json_t *hp_document_event(const Hp__Event *event);

/* From this host's agent: one launch by its number or, for 0, the `latest` few. Empty with no agent. */
json_t *hp_document_fetch(const struct hp_command_line *line, uint64_t launch, uint32_t latest);
json_t *hp_document_load(const char *path, struct hp_error *error);
/* By a launch's number, or from a file. Fatal if there is no such. */
json_t *hp_document_named(const struct hp_command_line *line, const char *word);
int hp_document_write(const json_t *document, FILE *file); /* A line for each command and event. */

/* A file may have been edited, so these give "" or 0 for what is missing or of another type. */
const char *hp_text_at(const json_t *object, const char *key);
int64_t hp_number_at(const json_t *object, const char *key);
