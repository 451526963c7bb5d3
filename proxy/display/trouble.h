/* The words for a result that is not success. */
#pragma once

#include "protocol/base/text.h"
#include "protocol/base/timer.h"
#include "protocol/hproxy.pb-c.h"

char *hp_trouble_describe(const char *hosts, const Hp__Result *result); /* The caller frees. */
void hp_trouble_tell(const char *indent, const char *hosts, const Hp__Result *result);
/* 0 if the words are the same. Accepts NULL. */
int hp_trouble_compare(const Hp__Result *a, const Hp__Result *b);

void hp_trouble_tell_killed(struct hp_strings *hosts, hp_time kill_grace); /* Empties the list. */
