/* The words for a result that is not success. */
#pragma once

#include "protocol/hproxy.pb-c.h"

char *hp_trouble_describe(const char *hosts, const Hp__Result *result); /* The caller frees. */
void hp_trouble_tell(const char *indent, const char *hosts, const Hp__Result *result);
/* 0 if the words are the same. Accepts NULL. */
int hp_trouble_compare(const Hp__Result *a, const Hp__Result *b);
