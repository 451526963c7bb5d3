/* A line in the dialects that do not clash: hosts, and then what attributes.c reads. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "proxy/hosts/file/reader.h"

/* The N of HOST:N, or NULL. */
static const char *number_after_colon(const char *word)
{
    const char *colon = word ? strrchr(word, ':') : NULL;

    return colon && hp_is_number(colon + 1) && !strchr(word, '=') ? colon + 1 : NULL;
}

/* Refuses other tools' words by name. As a list, they would be misread or refused for the wrong cause. */
static int check_dialect(const char *word, struct hp_error *error)
{
    const char *number = number_after_colon(word), *colon = strchr(word, ':');
    size_t length = strlen(word);
    bool is_one_name = !strpbrk(word, ",/*"); /* Not a list, a URI, or a name with a count. */

    if (*word == '@')
        return hp_fail(error, HP__CODE__USAGE,
                       "\"%.60s\" is a group of ClusterShell, dsh or GNU parallel; write its hosts, or "
                       "#include FILE",
                       word);
    if (*word == '[' && word[length - 1] == ']' && isalpha((unsigned char)word[1]) &&
        !hp_is_ipv6(word + 1, length - 2))
        return hp_fail(error, HP__CODE__USAGE,
                       "\"%.60s\" begins a section, as in an Ansible inventory; write only the hosts", word);
    if (is_one_name && colon == word + length - 1 && length > 1)
        return hp_fail(error, HP__CODE__USAGE,
                       "\"%.60s\" names a group, as in ClusterShell or YAML; write only its hosts", word);
    /* No MPI's file has USER@HOST:SLOTS, so any number may be a port. */
    if (is_one_name && number && number - 1 == colon && strchr(word, '@'))
        return hp_fail_port_or_slots(word, (size_t)(colon - word), number, error);
    return 0;
}

/* The N of HOST N is slots, but ssh's tools would mean a port, and LSF a CPU. */
static int check_count(const char *host, const char *count, struct hp_error *error)
{
    size_t number = strtoul(count, NULL, 10);

    if (number == 0)
        return hp_fail(error, HP__CODE__USAGE,
                       "\"%.60s 0\" could give no slots or LSF's CPU 0; write slots=0 or binding=user:0",
                       host);
    return hp_looks_like_port(number) ? hp_fail_port_or_slots(host, strlen(host), count, error) : 0;
}

/* Julia's COUNT*HOST may have an address after it, on which only Julia listens. */
static bool has_julia_address(char *const *words)
{
    size_t digits = strspn(words[0], HP_DIGITS);

    return digits > 0 && words[0][digits] == '*' && words[1] && !words[2] && strchr(words[1], '.') &&
           !words[1][strspn(words[1], HP_DIGITS ".:")];
}

static void take_rank(struct hp_file_reader *reader, const char *host)
{
    struct hp_attributes attributes = HP_NO_ATTRIBUTES;

    attributes.slots = 1;
    if (reader->bound)
        hp_fail(reader->error, HP__CODE__USAGE,
                "this is a rankfile's line; give the file as --rankfile, or choose the CPUs with --bind-to");
    else
        hp_entry_take(reader, host, &attributes);
}

static void take_hosts(struct hp_file_reader *reader, char *const *words)
{
    struct hp_attributes attributes;
    size_t count = 1;

    while (number_after_colon(words[0]) && number_after_colon(words[count])) /* a:2 b:2 */
        count++;
    for (size_t i = 0; i < count; i++)
        if (check_dialect(words[i], reader->error) < 0)
            return;
    if (words[1] && !words[2] && hp_is_number(words[1]) && check_count(words[0], words[1], reader->error) < 0)
        return;
    if (hp_attributes_parse(&attributes, words + count, reader->error) < 0)
        return;
    for (size_t i = 0; i < count; i++)
        hp_entry_take(reader, words[i], &attributes);
}

void hp_common_take_line(struct hp_file_reader *reader, char *const *words)
{
    if (hp_line_host_of_rank(words))
        take_rank(reader, hp_line_host_of_rank(words));
    else if (has_julia_address(words))
        hp_entry_take(reader, words[0], &HP_NO_ATTRIBUTES);
    else if (!hp_wien2k_take_line(reader, words))
        take_hosts(reader, words);
}
