/* What /proc says of a process. Any of them may end while we look. */
#pragma once

#include <sys/types.h>

#include "protocol/base/timer.h"
#include "protocol/sample.pb-c.h"

Hp__Sample__Process *hp_sample_process(pid_t pid); /* NULL if it is gone. Free it with hp_message_free. */

hp_time hp_from_ticks(int64_t ticks);

/* Adds an item to a repeated field of a message that hp_message_free will free. */
#define HP_APPEND(message, field, item)                                                  \
    ((message)->field = hp_grow((message)->field, (message)->n_##field, sizeof(void *)), \
     (message)->field[(message)->n_##field++] = (item))
