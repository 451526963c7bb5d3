#include "proxy/option_reader.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "proxy/spelling.h"

/* What getopt returns for an operand, and for the first long option. */
enum { OPERAND = 1, FIRST_LONG = 256 };

void hp_option_reader_add(struct hp_option_reader *reader, const char *names, struct hp_known_option option)
{
    for (size_t length; *(names += strspn(names, " -")); names += length) {
        length = strcspn(names, " ");
        assert(length < sizeof option.name);
        memcpy(option.name, names, length);
        option.name[length] = '\0';
        reader->known = hp_grow(reader->known, reader->known_count, sizeof option);
        reader->known[reader->known_count++] = option;
    }
}

void hp_option_reader_start(struct hp_option_reader *reader, char **words)
{
    struct option *next_long = hp_alloc((reader->known_count + 1) * sizeof *next_long);

    reader->long_options = next_long;
    hp_buffer_add_text(&reader->letters, "-:"); /* Operands come in their place, and getopt prints nothing. */
    for (size_t i = 0; i < reader->known_count; i++) {
        const struct hp_known_option *option = &reader->known[i];
        if (option->name[1])
            *next_long++ = (struct option){ option->name, option->has_value, NULL, FIRST_LONG + (int)i };
        else
            hp_buffer_add(&reader->letters, (char[]){ option->name[0], ':' },
                          option->has_value == required_argument ? 2 : 1);
    }
    reader->words = words;
    while (words[reader->word_count])
        reader->word_count++;
    optind = 0; /* This and a call with no words make getopt start afresh. */
    getopt_long(1, words, hp_buffer_text(&reader->letters), reader->long_options, NULL);
}

static const struct hp_known_option *find(const struct hp_option_reader *reader, const char *name,
                                          size_t length, bool whole)
{
    for (size_t i = 0; i < reader->known_count; i++) {
        const struct hp_known_option *option = &reader->known[i];
        if (strncmp(option->name, name, length) == 0 && (!whole || !option->name[length]))
            return option;
    }
    return NULL;
}

static const char *without_dashes(const char *word)
{
    return word + HP_MIN(strspn(word, "-"), 2);
}

/* The long option that `word` spells in full, or NULL. */
static const struct hp_known_option *long_option_in(const struct hp_option_reader *reader, const char *word)
{
    const char *name = without_dashes(word);
    size_t length = strcspn(name, "=");

    return name - word >= (reader->takes_single_dash ? 1 : 2) && length > 1 ? find(reader, name, length, true)
                                                                            : NULL;
}

/* -out is more likely short for --output than -o with the value "ut". */
static bool looks_abbreviated(const struct hp_option_reader *reader, const char *word)
{
    return reader->takes_single_dash && word[2] && find(reader, word + 1, strlen(word + 1), false);
}

struct hp_argument hp_option_reader_next(struct hp_option_reader *reader)
{
    const char *word = reader->words[optind];

    if (!word)
        return (struct hp_argument){ .kind = HP_OPTIONS_END };
    struct hp_argument argument = { .option = long_option_in(reader, word), .word = word };
    int code = (argument.option ? getopt_long_only : getopt_long)(
        reader->word_count, reader->words, hp_buffer_text(&reader->letters), reader->long_options, NULL);
    if (code == -1 || code == OPERAND) {
        argument.kind = code == OPERAND ? HP_OPERAND : HP_OPTIONS_END;
        return argument;
    }
    if (!argument.option && word[1] != '-' && !(optarg && looks_abbreviated(reader, word))) {
        argument.letter = (char)(code == '?' || code == ':' ? optopt : code);
        argument.option = find(reader, &argument.letter, 1, true);
    }
    argument.kind = !argument.option || code == '?' ? HP_OPTION_UNKNOWN
                    : code == ':'                   ? HP_OPTION_LACKS_VALUE
                                                    : HP_OPTION;
    argument.value = optarg;
    return argument;
}

char **hp_option_reader_rest(const struct hp_option_reader *reader)
{
    return reader->words + optind;
}

void hp_option_reader_skip(struct hp_option_reader *reader, size_t count)
{
    optind += (int)count;
    assert(optind <= reader->word_count);
}

void hp_option_reader_free(struct hp_option_reader *reader)
{
    free(reader->known);
    free(reader->long_options);
    hp_buffer_free(&reader->letters);
}

const char *hp_option_reader_guess(const struct hp_option_reader *reader, const char *word)
{
    char *name = hp_strndup(without_dashes(word), strcspn(without_dashes(word), "="));
    struct hp_guess guess = { .typed = name };

    for (size_t i = 0; strlen(name) > 2 && i < reader->known_count; i++)
        if (reader->known[i].name[1] && reader->known[i].kind != HP_FOREIGN_OPTION)
            hp_guess_offer(&guess, reader->known[i].name);
    free(name);
    return guess.best;
}
