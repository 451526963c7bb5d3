/* hproxy itself keeps its one command line to the end. Tests parse many. */
#pragma once

#include <stdlib.h>

#include "proxy/command_line.h"

static inline void free_command_line(struct hp_command_line *line)
{
    struct hp_strings *lists[] = { &line->options,  &line->hosts,       &line->words,
                                   &line->env,      &line->ssh_options, &line->ssh_keywords,
                                   &line->send_env, &line->set_env,     &line->for_ssh };

    for (size_t i = 0; i < HP_COUNT(lists); i++)
        hp_strings_free(lists[i]);
    for (size_t i = 0; i < HP_MOST_SETTINGS; i++) {
        free(line->config.choices[i].value);
        free(line->config.choices[i].source);
    }
    free(line->cwd);
    free(line->needs_ssh);
    *line = (struct hp_command_line){ 0 };
}
