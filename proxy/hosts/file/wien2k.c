/* WIEN2k's .machines, whose lines begin with a weight, a program's name or a setting. */
#include <stdlib.h>
#include <string.h>

#include "proxy/hosts/file/reader.h"

/* Whether `word` is LABEL:REST, and not an IPv6 address. Patterns are as for hp_matches_any. */
static bool has_label(const char *word, const char *patterns)
{
    char *label = hp_strndup(word, strcspn(word, ":"));
    size_t length = strlen(word);
    bool has = strchr(word, ':') && hp_matches_any(patterns, label) && !hp_is_ipv6(word, length);

    free(label);
    return has;
}

/* Only WEIGHT:HOST... gives slots: lapw0 reuses them. */
bool hp_wien2k_take_line(struct hp_file_reader *reader, char *const *words)
{
    const char *word = words[0], *first = strchrnul(word, ':');
    bool has_weight = first > word && word + strspn(word, HP_DIGITS) == first && has_label(word, "*");
    struct hp_hosts *hosts = reader->hosts, sharing = { 0 };

    if (!*first)
        return false;
    if (has_label(word, "granularity,extrafine,lapw2_vector_split,omp_*"))
        return true;
    if (!has_weight && !has_label(word, "lapw0,dstart,nlvdw,residue"))
        return false;
    reader->hosts = has_weight ? hosts : &sharing;
    hp_entry_take(reader, first + 1, &HP_NO_ATTRIBUTES);
    while (*++words)
        hp_entry_take(reader, *words, &HP_NO_ATTRIBUTES);
    reader->hosts = hosts;
    for (size_t i = 0; i < sharing.names.count; i++)
        hp_hosts_take_line(hosts, hp_strdup(sharing.names.at[i]), 0, reader->error);
    hp_hosts_free(&sharing);
    return true;
}
