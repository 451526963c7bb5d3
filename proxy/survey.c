#include "proxy/survey.h"

#include <stdlib.h>
#include <string.h>

#include "proxy/call.h"
#include "proxy/display.h"
#include "proxy/display/groups.h"
#include "proxy/display/trouble.h"
#include "proxy/fatal.h"
#include "proxy/outlet.h"

enum { LONGEST_ANSWER = 64 << 20 };

struct survey {
    const struct hp_strings *hosts;
    struct hp_answer *answers;
};

static void take_output(void *context, size_t host, enum hp_stream stream, const uint8_t *bytes,
                        size_t length)
{
    struct survey *survey = context;
    struct hp_answer *answer = &survey->answers[host];

    if (answer->output.length + answer->errors.length + length > LONGEST_ANSWER)
        hp_fatal("the answer of %s is longer than %d MB", survey->hosts->at[host], LONGEST_ANSWER >> 20);
    hp_buffer_add(stream == HP_STDOUT ? &answer->output : &answer->errors, bytes, length);
}

static void take_result(void *context, size_t host, const Hp__Result *result)
{
    ((struct survey *)context)->answers[host].result = hp_message_copy(result);
}

struct hp_command_line hp_task_line(const struct hp_command_line *line, char *const *task)
{
    struct hp_command_line asking = *line;

    asking.action = HP_TASK;
    for (asking.words = (struct hp_strings){ .at = (char **)task }; task[asking.words.count];)
        asking.words.count++;
    return asking;
}

struct hp_answer *hp_survey(const struct hp_command_line *line, char *const *task)
{
    struct survey survey = { &line->hosts, hp_alloc(line->hosts.count * sizeof *survey.answers) };
    struct hp_listener listener = { .context = &survey, .output = take_output, .result = take_result };
    struct hp_command_line asking = hp_task_line(line, task);

    asking.no_stdin = true;
    if (line->hosts.count > 0)
        hp_call(&asking, &listener);
    return survey.answers;
}

void hp_answers_free(struct hp_answer *answers, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        hp_buffer_free(&answers[i].output);
        hp_buffer_free(&answers[i].errors);
        hp_message_free(answers[i].result);
    }
    free(answers);
}

bool hp_answer_is_good(const struct hp_answer *answer)
{
    const Hp__Result *result = answer->result;

    return result && !result->failure && result->status == 0 && result->signal == 0;
}

char *hp_answer_describe(const struct hp_answer *answer, const char *hosts)
{
    const struct hp_buffer *errors = &answer->errors;

    if (hp_answer_is_good(answer))
        return NULL;
    if (!answer->result)
        return hp_format("%s did not answer in time", hosts);
    if (answer->result->failure || errors->length == 0)
        return hp_trouble_describe(hosts, answer->result);
    int length = (int)errors->length - (errors->bytes[errors->length - 1] == '\n');
    return hp_format("%s: %.*s", hosts, HP_MIN(length, 1000), errors->bytes);
}

struct troubles {
    const struct hp_answer *answers;
    char **causes;
};

static int compare_causes(size_t a, size_t b, void *context)
{
    char **causes = ((struct troubles *)context)->causes;

    return strcmp(causes[a] ? causes[a] : "", causes[b] ? causes[b] : "");
}

static void tell_group(size_t first, const char *folded, size_t count, void *context)
{
    char *description = hp_answer_describe(&((struct troubles *)context)->answers[first], folded);

    (void)count;
    if (description)
        hp_say("%s", description);
    free(description);
}

size_t hp_answers_tell_troubles(const struct hp_strings *hosts, const struct hp_answer *answers)
{
    struct troubles troubles = { answers, hp_alloc(hosts->count * sizeof(char *)) };
    size_t count = 0;

    for (size_t i = 0; i < hosts->count; i++)
        count += (troubles.causes[i] = hp_answer_describe(&answers[i], "")) != NULL;
    if (count > 0)
        hp_groups_show(hosts, compare_causes, tell_group, &troubles);
    hp_outlets_drain();
    for (size_t i = 0; i < hosts->count; i++)
        free(troubles.causes[i]);
    free(troubles.causes);
    return count;
}

static void keep_status(void *context, const Hp__Status *status)
{
    *(Hp__Status **)context = hp_message_copy(status);
}

Hp__Status *hp_survey_tree(const struct hp_command_line *line)
{
    Hp__Status *status = NULL;
    struct hp_command_line asking = *line;

    asking.action = HP_STATUS;
    asking.hosts = asking.words = (struct hp_strings){ 0 };
    if (hp_call(&asking, &(struct hp_listener){ .context = &status, .status = keep_status }) != 0)
        exit(HP_EXIT_FAILURE);
    return status;
}
