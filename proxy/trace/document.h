/* A trace as JSON: what is saved, what --json prints, and what every view reads. docs/traces.md has the
 * format, which later releases must go on reading. */
#pragma once

#include <jansson.h>

#include "protocol/base/timer.h"
#include "protocol/error.h"
#include "protocol/hproxy.pb-c.h"

enum { HP_TRACE_FORMAT = 1 };

json_t *hp_document_of(const Hp__Trace *trace); /* Accepts NULL. */
json_t *hp_document_event(const Hp__Event *event);

json_t *hp_document_load(const char *path, struct hp_error *error);
int hp_document_write(const json_t *document, FILE *file); /* A line for each command and event. */

/* Part 0 is the document itself, and the rest are its "other_origins". NULL past the last. */
const json_t *hp_document_part(const json_t *document, size_t part);
char *hp_document_id_of(const json_t *command); /* 17, or 17@HOST:PID. The caller frees. */

/* A file may have been edited, so these give "" or 0 for what is missing or of another type. */
const char *hp_text_at(const json_t *object, const char *key);
int64_t hp_number_at(const json_t *object, const char *key);
