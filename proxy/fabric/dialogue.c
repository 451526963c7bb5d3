#include "proxy/fabric/dialogue.h"

#include <stdlib.h>
#include <string.h>

#include "protocol/launch/wire.h"
#include "system/os.h"

#define TASKS_END_WITHIN HP_SECOND
enum { MOST_ERRORS_KEPT = 4096 };

static void take_frame(void *context, const struct hp_frame *frame, const Hp__Message *message)
{
    struct hp_dialogue *dialogue = context;

    (void)frame;
    if (message && !dialogue->leave_at)
        dialogue->heard(dialogue->context, dialogue->speaker, message);
}

static void take_output(void *context, size_t host, enum hp_stream stream, const uint8_t *bytes,
                        size_t length)
{
    struct hp_dialogue *dialogue = context;
    struct hp_answer *answer = &dialogue->answers[host];

    if (stream == HP_STDERR) {
        hp_buffer_add(&answer->errors, bytes, HP_MIN(length, MOST_ERRORS_KEPT - answer->errors.length));
        return;
    }
    dialogue->speaker = host;
    hp_buffer_add(&answer->output, bytes, length);
    hp_wire_read(&answer->output, take_frame, dialogue);
}

static void take_result(void *context, size_t host, const Hp__Result *result)
{
    struct hp_dialogue *dialogue = context;

    dialogue->answers[host].result = hp_message_copy(result);
}

static void tend(void *context, struct hp_call *call, struct hp_wait *wait)
{
    struct hp_dialogue *dialogue = context;

    if (!dialogue->leave_at)
        wait->deadline = dialogue->tend(dialogue->context, call);
    if (!dialogue->leave_at)
        return;
    wait->deadline = dialogue->leave_at;
    if (hp_clock() >= dialogue->leave_at)
        hp_call_leave(call);
}

void hp_dialogue_hold(struct hp_dialogue *dialogue, const struct hp_command_line *line, char **task)
{
    struct hp_listener listener = {
        .context = dialogue, .output = take_output, .result = take_result, .tend = tend, .gives_input = true
    };
    struct hp_command_line asking = hp_task_line(line, task);

    dialogue->answers = hp_alloc(line->hosts.count * sizeof *dialogue->answers);
    hp_call(&asking, &listener);
}

void hp_dialogue_end(struct hp_dialogue *dialogue, struct hp_call *call)
{
    hp_call_end_input(call);
    dialogue->leave_at = hp_clock() + TASKS_END_WITHIN;
}

char *hp_dialogue_excuse(const struct hp_dialogue *dialogue, size_t host, const char *name)
{
    char *sentence = hp_answer_describe(&dialogue->answers[host], name);
    const char *rest = sentence ? hp_after(sentence, name) : NULL;
    char *excuse = hp_strdup(rest       ? rest + strspn(rest, ": ")
                             : sentence ? sentence
                                        : "did not answer in time");

    free(sentence);
    return hp_make_printable(excuse);
}
