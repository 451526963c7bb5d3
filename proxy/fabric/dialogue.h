/* A task on many hosts that sends messages, and ends with its input. */
#pragma once

#include "proxy/call.h"
#include "proxy/survey.h"

/* Set the first three fields, and zero the rest. */
struct hp_dialogue {
    void *context;
    void (*heard)(void *context, size_t host, const Hp__Message *message);
    /* Runs after each batch of messages, and may send. Returns when it is due next, at the latest. */
    hp_time (*tend)(void *context, struct hp_call *call);

    struct hp_answer *answers; /* One for each host. It has a result once its task has ended. */
    size_t speaker;
    hp_time leave_at;
};

void hp_dialogue_hold(struct hp_dialogue *dialogue, const struct hp_command_line *line, char **task);
void hp_dialogue_end(struct hp_dialogue *dialogue, struct hp_call *call); /* The callbacks run no more. */

/* Why a host says nothing, to follow its name. The caller frees. */
char *hp_dialogue_excuse(const struct hp_dialogue *dialogue, size_t host, const char *name);
