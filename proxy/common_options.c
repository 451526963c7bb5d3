#include "proxy/common_options.h"

#include <stdlib.h>
#include <string.h>

static void add(struct hp_option_reader *reader, const char *name, int has_value)
{
    hp_option_reader_add(reader, name, (struct hp_known_option){ HP_COMMON_OPTION, has_value, name, "" });
}

void hp_common_options_add(struct hp_option_reader *reader)
{
    add(reader, "help", no_argument);
    add(reader, "version", no_argument);
    add(reader, "verbose", optional_argument);
    for (size_t i = 0; i < hp_setting_count; i++)
        add(reader, hp_setting_table[i].name, required_argument);
}

int hp_common_option_take(struct hp_command_line *line, const struct hp_argument *argument,
                          struct hp_error *error)
{
    const char *name = argument->option->meaning;

    if (argument->value) {
        char *flag = hp_format("--%s", name);
        int result = hp_config_offer(&line->config, name, argument->value, flag, error);
        free(flag);
        return result;
    }
    line->wants_help |= strcmp(name, "help") == 0;
    line->wants_version |= strcmp(name, "version") == 0;
    line->verbosity += strcmp(name, "verbose") == 0;
    return 0;
}

bool hp_option_stands_alone(char *const *words, const char *option)
{
    return words[1] && strcmp(words[1], option) == 0 && !words[2];
}

int hp_option_refuse(const struct hp_command_line *line, const struct hp_option_reader *reader,
                     const struct hp_argument *argument, struct hp_error *error)
{
    const char *word = argument->word, *guess = hp_option_reader_guess(reader, word);
    int length = (int)strcspn(word, "=");

    if (argument->option)
        return hp_fail(error, HP__CODE__USAGE, "%.*s %s", length, word,
                       argument->option->has_value == no_argument ? "takes no value" : "needs a value");
    if (guess)
        return hp_fail(error, HP__CODE__USAGE, "there is no option %.*s; did you mean --%s?", length, word,
                       guess);
    return hp_fail(error, HP__CODE__USAGE, "there is no option %.*s; `hproxy %s%s--help` lists them", length,
                   word, line->subcommand ? line->subcommand->name : "", line->subcommand ? " " : "");
}
