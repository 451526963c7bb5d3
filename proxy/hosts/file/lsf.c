/* LSF's affinity file. A line is a rank: HOST CPUS [NUMA-NODES MEMORY-POLICY], by the system's numbers. */
#include <stdlib.h>
#include <string.h>

#include "proxy/hosts/file/reader.h"
#include "system/os.h"

/* Such as 0,4. A thousand with its comma is not. */
static bool is_numbers(const char *word)
{
    for (size_t digits; (digits = strspn(word, HP_DIGITS)) == 1 || (digits > 1 && *word != '0');
         word += digits + 1)
        if (word[digits] != ',')
            return word[digits] == '\0';
    return false;
}

static bool is_rank(const struct hp_strings *words)
{
    char *const *word = words->at;

    return (words->count == 2 || (words->count == 4 && is_numbers(word[2]) && hp_is_number(word[3]))) &&
           hp_is_plain_host(word[0]) && is_numbers(word[1]);
}

/* Whether no file of HOST SLOTS would have this line after that one: it has more than one number, or it gives
 * the same host another. */
static bool cannot_be_slots(const struct hp_strings *words, const struct hp_strings *before)
{
    return words->count > 2 || !hp_is_number(words->at[1]) ||
           (before->count > 0 && strcmp(words->at[0], before->at[0]) == 0 &&
            strcmp(words->at[1], before->at[1]) != 0);
}

bool hp_is_lsf_affinity_file(struct hp_lines *lines, const char *path)
{
    const char *jobs_file = getenv("LSB_AFFINITY_HOSTFILE");
    bool all_are_ranks = true,
         is_certain = jobs_file && hp_stamp_file(0, path) == hp_stamp_file(0, jobs_file);
    struct hp_strings before = { 0 };

    while (all_are_ranks && hp_lines_next(lines, &(struct hp_error){ 0 })) {
        if (lines->comment)
            continue;
        all_are_ranks = is_rank(&lines->words);
        is_certain |= all_are_ranks && cannot_be_slots(&lines->words, &before);
        hp_strings_free(&before);
        hp_strings_add_all(&before, lines->words.at, lines->words.count);
    }
    hp_strings_free(&before);
    hp_lines_rewind(lines);
    return all_are_ranks && is_certain;
}

void hp_lsf_take_line(struct hp_file_reader *reader, char *const *words)
{
    struct hp_attributes attributes = HP_NO_ATTRIBUTES;

    attributes.slots = 1;
    attributes.cpus = words[1];
    hp_entry_take(reader, words[0], &attributes);
}
