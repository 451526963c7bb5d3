/* Which of a caller's variables hold for the ranks that it launches. */
#pragma once

#include "protocol/base/text.h"

enum hp_reach {
    HP_TRUE_EVERYWHERE,
    HP_TRUE_OF_HOST,    /* Such as a display or a ticket cache. Other hosts have their own. */
    HP_TRUE_OF_PROCESS, /* Its place in another launch, for one. */
};

/* Both take NAME=VALUE. Outside a job, CUDA_VISIBLE_DEVICES and its like are the user's own choice. */
enum hp_reach hp_variable_reach(const char *variable, bool in_job);
bool hp_variable_is_among(const char *variable, const struct hp_strings *variables); /* By its name. */
