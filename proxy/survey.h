/* Asks many hosts one question, by a task (agent/task.h), and collects their answers. */
#pragma once

#include "protocol/frame.h"
#include "proxy/command_line.h"

struct hp_answer {
    struct hp_buffer output, errors;
    Hp__Result *result; /* NULL if the host did not answer in time. */
};

/* `line`, made to run a task: a name and arguments, which end with NULL. It borrows from both. */
struct hp_command_line hp_task_line(const struct hp_command_line *line, char *const *task);

/* Returns an answer for each of line->hosts. */
struct hp_answer *hp_survey(const struct hp_command_line *line, char *const *task);
void hp_answers_free(struct hp_answer *answers, size_t count);

bool hp_answer_is_good(const struct hp_answer *answer);
/* Why the answer is not good; NULL if it is. The caller frees. */
char *hp_answer_describe(const struct hp_answer *answer, const char *hosts);
/* Says why each host that has no good answer has none, folded over equal causes. Returns how many. */
size_t hp_answers_tell_troubles(const struct hp_strings *hosts, const struct hp_answer *answers);

/* The tree of this host's agent, or NULL if none is running. Starts none. Free it with hp_message_free. */
Hp__Status *hp_survey_tree(const struct hp_command_line *line);
