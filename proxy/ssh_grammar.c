#include "proxy/ssh_grammar.h"

#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#define SPACES " \t\r\n"

bool hp_ssh_directive_read(struct hp_ssh_directive *directive, const char *text)
{
    const char *start = text + strspn(text, SPACES), *end = start;

    while (isalnum((unsigned char)*end))
        end++;
    const char *rest = end + strspn(end, SPACES);
    if (*rest == '=')
        rest += 1 + strspn(rest + 1, SPACES);
    *directive = (struct hp_ssh_directive){ text, hp_strndup(start, (size_t)(end - start)), rest, { 0 } };
    return start < end && end < rest && hp_ssh_split_words(&directive->words, rest) &&
           directive->words.count > 0;
}

void hp_ssh_directive_free(struct hp_ssh_directive *directive)
{
    free(directive->keyword);
    hp_strings_free(&directive->words);
}

bool hp_ssh_split_words(struct hp_strings *words, const char *text)
{
    const char *end = strchr(text, '\0');
    char quote = 0;

    while (end > text && strchr(SPACES "\f", end[-1]))
        end--;
    while ((text += strspn(text, " \t")) < end && *text != '#') {
        struct hp_buffer word = { 0 };
        for (; text < end && (quote || !isblank((unsigned char)*text)); text++) {
            if (*text == '\\' && text + 1 < end && strchr(quote ? "\"'\\" : "\"'\\ ", text[1]))
                hp_buffer_add(&word, ++text, 1);
            else if (quote ? *text == quote : *text == '"' || *text == '\'')
                quote = (char)(quote ? 0 : *text);
            else
                hp_buffer_add(&word, text, 1);
        }
        hp_strings_take(words, hp_buffer_text(&word));
    }
    return !quote;
}

bool hp_ssh_read_seconds(const char *text, int *seconds)
{
    static const char units[] = "smhdw";
    static const int unit_seconds[] = { 1, 60, 3600, 86400, 7 * 86400 };
    long long total = 0;

    *seconds = -1;
    if (strcmp(text, "none") == 0)
        return true;
    do {
        char *end;
        long long number = strtoll(text, &end, 10);
        const char *unit = *end ? strchr(units, tolower((unsigned char)*end)) : units;
        if (!isdigit((unsigned char)*text) || !unit || number > INT_MAX)
            return false;
        total += number * unit_seconds[unit - units];
        if (total > INT_MAX)
            return false;
        text = *end ? end + 1 : end;
    } while (*text);
    *seconds = (int)total;
    return true;
}

bool hp_ssh_read_count(const char *text, int *count)
{
    char *end;
    long long number = strtoll(text, &end, 10);

    *count = (int)number;
    return end > text && !*end && number >= 0 && number <= INT_MAX;
}
