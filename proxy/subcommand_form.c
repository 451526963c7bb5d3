#include "proxy/subcommand_form.h"

#include <ctype.h>
#include <string.h>

#include "proxy/common_options.h"
#include "proxy/options.h"
#include "proxy/ssh_options.h"

static void add_own_option(struct hp_option_reader *reader, const struct hp_option *option)
{
    const char *spellings[] = { option->name, option->aliases, option->synonyms };
    const struct hp_setting *setting = hp_setting_find(option->name + 2, strlen(option->name + 2));
    struct hp_known_option known = {
        .kind = setting ? HP_COMMON_OPTION : HP_OWN_OPTION,
        .has_value = option->value ? required_argument : no_argument,
        .meaning = setting ? setting->name : option->name,
    };

    for (size_t i = 0; i < HP_COUNT(spellings); i++)
        if (spellings[i])
            hp_option_reader_add(reader, spellings[i], known);
}

static void add_options(struct hp_option_reader *reader, const struct hp_subcommand *subcommand)
{
    for (const struct hp_option *option = subcommand->options; option && option->name; option++)
        add_own_option(reader, option);
    hp_common_options_add(reader);
    hp_option_reader_add(reader, "-v", (struct hp_known_option){ .kind = HP_SSH_OPTION });
    for (const struct hp_option *option = hp_shared_ssh_options; option->name; option++)
        if (hp_ssh_option_is_shared(option, subcommand))
            hp_option_reader_add(reader, option->name,
                                 (struct hp_known_option){
                                     .kind = HP_SSH_OPTION,
                                     .has_value = option->value ? required_argument : no_argument,
                                 });
    for (const struct hp_foreign_option *option = subcommand->foreign_options; option && option->names;
         option++)
        hp_option_reader_add(
            reader, option->names,
            (struct hp_known_option){ .kind = HP_FOREIGN_OPTION, .meaning = option->advice });
}

static const char *advice_on(const struct hp_option_reader *reader, const char *name)
{
    for (size_t i = 0; i < reader->known_count; i++)
        if (reader->known[i].kind == HP_FOREIGN_OPTION && strcmp(reader->known[i].name, name) == 0)
            return reader->known[i].meaning;
    return NULL;
}

/* Then it is a long option that we do not know, and advice about one of its letters would mislead. */
static bool reads_as_a_word(const char *word)
{
    size_t length = strspn(word, "-abcdefghijklmnopqrstuvwxyz");

    return length > strlen("-abc") && (!word[length] || word[length] == '=');
}

static int refuse(const struct hp_command_line *line, const struct hp_option_reader *reader,
                  const struct hp_argument *argument, struct hp_error *error)
{
    const char *name = line->subcommand->name, *word = argument->word;
    const char letter[] = { '-', argument->letter, '\0' };
    const struct hp_known_option *option = argument->option;

    if (argument->letter && argument->kind != HP_OPTION_LACKS_VALUE && reads_as_a_word(word))
        return hp_option_refuse(line, reader, &(struct hp_argument){ .word = word }, error);
    if (option && option->kind == HP_FOREIGN_OPTION)
        return hp_fail(error, HP__CODE__USAGE, "`hproxy %s` has no option %.*s: %s", name,
                       argument->letter ? 2 : (int)strcspn(word, "="), argument->letter ? letter : word,
                       option->meaning);
    if (!option && strcmp(word, letter) == 0 && isalnum((unsigned char)word[1]) &&
        strchr(HP_SSH_LETTERS, word[1]))
        return hp_fail(error, HP__CODE__USAGE,
                       "`hproxy %s` has no option %s: `hproxy %s --help` lists its own, and ssh's go "
                       "before \"%s\"",
                       name, letter, name, name);
    return hp_option_refuse(line, reader, argument, error);
}

/* Other tools have an -o too. ssh's is known by its form. */
static int check_directive(const struct hp_command_line *line, const struct hp_option_reader *reader,
                           const struct hp_argument *argument, struct hp_error *error)
{
    struct hp_ssh_directive directive;
    bool is_directive = hp_ssh_directive_read(&directive, argument->value);
    const char *advice = advice_on(reader, "o");

    hp_ssh_directive_free(&directive);
    if (is_directive)
        return 0;
    if (reads_as_a_word(argument->word))
        return refuse(line, reader, argument, error);
    return hp_fail(error, HP__CODE__USAGE, "-o is \"%.100s\", but must be KEYWORD=VALUE, as for ssh%s%s",
                   argument->value, advice ? "; " : "", advice ? advice : "");
}

static int take_option(struct hp_command_line *line, const struct hp_option_reader *reader,
                       const struct hp_argument *argument, struct hp_error *error)
{
    if (argument->kind != HP_OPTION)
        return refuse(line, reader, argument, error);
    switch (argument->option->kind) {
    case HP_OWN_OPTION:
        if (argument->value && !*argument->value)
            break;
        hp_option_set(line, argument->option->meaning, argument->value ? argument->value : "");
        return 0;
    case HP_COMMON_OPTION:
        return hp_common_option_take(line, argument, error);
    case HP_SSH_OPTION:
        if (argument->letter == 'o' && check_directive(line, reader, argument, error) < 0)
            return -1;
        hp_ssh_option_take(line, argument->letter, argument->value);
        return 0;
    case HP_FOREIGN_OPTION:
        break;
    }
    return refuse(line, reader, argument, error);
}

static bool awaits_hosts(const struct hp_command_line *line)
{
    return line->subcommand->hosts != HP_NO_HOSTS && !line->hosts_text;
}

static void take_operand(struct hp_command_line *line, const char *word)
{
    if (awaits_hosts(line))
        line->hosts_text = word;
    else
        hp_strings_add(&line->words, word);
}

static int take_arguments(struct hp_command_line *line, struct hp_option_reader *reader,
                          struct hp_error *error)
{
    const struct hp_subcommand *subcommand = line->subcommand;

    while (subcommand->words != HP_COMMAND_WORDS || line->words.count == 0) {
        char **rest = hp_option_reader_rest(reader);
        size_t taken = *rest && subcommand->take_unusual ? subcommand->take_unusual(line, rest) : 0;
        if (taken > 0) {
            hp_option_reader_skip(reader, taken);
            continue;
        }
        struct hp_argument argument = hp_option_reader_next(reader);
        if (argument.kind == HP_OPTIONS_END) {
            line->has_double_dash = argument.word;
            break;
        }
        if (argument.kind == HP_OPERAND)
            take_operand(line, argument.word);
        else if (take_option(line, reader, &argument, error) < 0)
            return -1;
        if (line->wants_help || line->wants_version)
            return 0;
    }
    for (char **rest = hp_option_reader_rest(reader); *rest; rest++)
        take_operand(line, *rest);
    return 0;
}

static int check_whole(const struct hp_command_line *line, struct hp_error *error)
{
    const struct hp_subcommand *subcommand = line->subcommand;

    if (line->needs_ssh)
        return hp_fail(error, HP__CODE__USAGE,
                       "%.100s cannot be used with `hproxy %s`: it is mistaken, or only the system's ssh "
                       "can serve it",
                       line->needs_ssh, subcommand->name);
    if (subcommand->hosts == HP_NEEDS_HOSTS && !line->hosts_text)
        return hp_fail(error, HP__CODE__USAGE, "`hproxy %s` needs a list of hosts", subcommand->name);
    if (subcommand->words == HP_NO_WORDS && line->words.count > 0)
        return hp_fail(error, HP__CODE__USAGE, "`hproxy %s` does not take \"%.100s\"%s", subcommand->name,
                       line->words.at[0],
                       subcommand->hosts == HP_NO_HOSTS ? "" : "; hosts are separated by commas");
    return 0;
}

int hp_subcommand_form_parse(struct hp_command_line *line, char **words, struct hp_error *error)
{
    struct hp_option_reader reader = { .takes_single_dash = true };

    line->wants_help = hp_option_stands_alone(words, "-h");
    line->wants_version = hp_option_stands_alone(words, "-V");
    if (line->wants_help || line->wants_version)
        return 0;
    add_options(&reader, line->subcommand);
    hp_option_reader_start(&reader, words);
    int result = take_arguments(line, &reader, error);
    hp_option_reader_free(&reader);
    return result < 0 || line->wants_help || line->wants_version ? result : check_whole(line, error);
}
