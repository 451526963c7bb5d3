/* A document's commands, taken together by launch. */
#pragma once

#include <jansson.h>

#include "protocol/trace/topic.h"

json_t *hp_launches_of(const json_t *document); /* An array of arrays of commands, by rising number. */
/* The same of every part of the document, in the order in which they began. */
json_t *hp_launches_of_all(const json_t *document);
/* The part of the document that holds the launch. */
const json_t *hp_launch_home(const json_t *document, const json_t *launch);
int64_t hp_time_in(const json_t *command, Hp__Phase phase);
int64_t hp_time_between(const json_t *command, Hp__Phase first, Hp__Phase last); /* With both. */

/* Gives each command a "straggler": null, or the phase that held it and by how much. */
void hp_stragglers_mark(const json_t *document);
