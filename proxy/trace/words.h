/* How events read. The caller frees each result. */
#pragma once

#include "protocol/base/text.h"
#include "protocol/base/timer.h"
#include "protocol/hproxy.pb-c.h"

char *hp_ending_words(const char *host, const Hp__Result *result); /* For NULL, that it runs. */
char *hp_event_words(const Hp__Event *event);

/* What traces call a command. Its other words may hold secrets, or the values of variables. */
char *hp_program_words(const struct hp_strings *command, bool is_exact);

/* The origin hears of a start late, or with the exit. The command's own time puts that right. */
void hp_phases_of(const Hp__Summary *summary, const Hp__Usage *usage, hp_time *phases);
