/* A host file. The dialects of the MPIs, the schedulers and WIEN2k do not clash, so one reader takes all. */
#include <stdlib.h>
#include <string.h>

#include "proxy/hosts/private.h"

struct reader {
    struct hp_hosts *hosts, excluded;
    bool may_refer_to_job;
    struct hp_hosts job; /* Read when it is first referred to. */
    size_t passes;
    struct hp_error *error;
};

static bool failed(const struct reader *reader)
{
    return reader->error->code != HP__CODE__NONE;
}

/* Open MPI's +nINDEX is a host of the allocation, and +e[:COUNT] those that no line has named yet. */
static void find_in_job(struct reader *reader, const char *word, struct hp_hosts *found)
{
    const char *index = hp_after(word, "+n"), *count = hp_after(word, "+e:");
    const char *number = index ? index : count ? count : "";
    size_t wanted = strtoul(number, NULL, 10);
    struct hp_hosts *job = &reader->job;

    if (!reader->may_refer_to_job || !(hp_is_number(number) || strcmp(word, "+e") == 0)) {
        hp_fail(reader->error, HP__CODE__USAGE, "\"%.60s\" is not a host; write +n0, +e or +e:2", word);
        return;
    }
    if (!index && ++reader->passes > HP_MOST_PASSES) {
        hp_fail(reader->error, HP__CODE__USAGE, "more than 1,000 of +e, which is the limit; write +e:COUNT");
        return;
    }
    if (job->names.count == 0) {
        if (hp_hosts_read_job(job, reader->error) < 0)
            return;
        hp_hosts_merge(job);
    }
    if (index && wanted < job->names.count) {
        hp_hosts_take(found, hp_strdup(job->names.at[wanted]), job->slots[wanted]);
    } else if (!index) {
        hp_hosts_copy(found, job);
        hp_hosts_keep(found, reader->hosts, false);
        hp_hosts_shorten(found, count ? wanted : SIZE_MAX);
    }
    if (found->names.count < (count ? wanted : 1))
        hp_fail(reader->error, HP__CODE__USAGE, "\"%.60s\" asks for more than the job's %zu hosts", word,
                job->names.count);
}

static void take_hosts(struct reader *reader, const char *word, const struct hp_attributes *attributes)
{
    bool excludes = *word == '^' || *word == '-';
    struct hp_hosts found = { 0 };

    word += excludes;
    if (*word == '+')
        find_in_job(reader, word, &found);
    else
        hp_list_expand(&found, word, HP_NO_SLOTS, reader->error);
    for (size_t i = 0; i < found.names.count && !failed(reader); i++) {
        size_t slots = *word == '+' && attributes->slots != HP_NO_SLOTS ? HP_NO_SLOTS : found.slots[i];
        if (hp_is_number(found.names.at[i])) /* Such as the 4 of a spreadsheet's n1,4 */
            hp_fail(reader->error, HP__CODE__USAGE,
                    "\"%s\" is a number, not a host; write slots as HOST:SLOTS", found.names.at[i]);
        else if (hp_attributes_apply(attributes, &found.names.at[i], &slots, reader->error) == 0)
            hp_hosts_take_line(excludes ? &reader->excluded : reader->hosts, hp_strdup(found.names.at[i]),
                               slots, reader->error);
    }
    hp_hosts_free(&found);
}

/* Whether `word` is LABEL:REST, and not an IPv6 address. Patterns are as for hp_matches_any. */
static bool has_label(const char *word, const char *patterns)
{
    char *label = hp_strndup(word, strcspn(word, ":"));
    size_t length = strlen(word);
    bool has = strchr(word, ':') && hp_matches_any(patterns, label) && !hp_is_ipv6(word, length);

    free(label);
    return has;
}

/* Takes a line of WIEN2k's .machines, if it is one. Only WEIGHT:HOST... gives slots: lapw0 reuses them. */
static bool take_wien2k_line(struct reader *reader, char *const *words)
{
    const char *word = words[0], *first = strchrnul(word, ':');
    bool has_weight = first > word && word + strspn(word, HP_DIGITS) == first && has_label(word, "*");
    struct hp_attributes plain = { .slots = HP_NO_SLOTS, .most_slots = HP_NO_SLOTS };
    struct hp_hosts *hosts = reader->hosts, sharing = { 0 };

    if (!*first)
        return false;
    if (has_label(word, "granularity,extrafine,lapw2_vector_split,omp_*"))
        return true;
    if (!has_weight && !has_label(word, "lapw0,dstart,nlvdw,residue"))
        return false;
    reader->hosts = has_weight ? hosts : &sharing;
    take_hosts(reader, first + 1, &plain);
    while (*++words)
        take_hosts(reader, *words, &plain);
    reader->hosts = hosts;
    for (size_t i = 0; i < sharing.names.count; i++)
        hp_hosts_take_line(hosts, hp_strdup(sharing.names.at[i]), 0, reader->error);
    hp_hosts_free(&sharing);
    return true;
}

static bool has_slots(const char *word)
{
    const char *colon = word ? strrchr(word, ':') : NULL;

    return colon && hp_is_number(colon + 1) && !strchr(word, '=');
}

static void take_line(void *context, char *const *words, size_t number)
{
    struct reader *reader = context;
    struct hp_attributes attributes = { .slots = 1, .most_slots = HP_NO_SLOTS };
    size_t count = 1;

    (void)number;
    if (hp_line_host_of_rank(words)) {
        take_hosts(reader, hp_line_host_of_rank(words), &attributes);
        return;
    }
    if (take_wien2k_line(reader, words))
        return;
    while (has_slots(words[0]) && has_slots(words[count])) /* a:2 b:2 */
        count++;
    if (hp_attributes_parse(&attributes, words + count, reader->error) == 0)
        for (size_t i = 0; i < count; i++)
            take_hosts(reader, words[i], &attributes);
}

static int read_file(struct reader reader, const char *path)
{
    if (hp_lines_read(path, take_line, &reader, reader.hosts, reader.error) == 0) {
        hp_hosts_keep(reader.hosts, &reader.excluded, false);
        if (reader.hosts->names.count == 0)
            hp_fail(reader.error, HP__CODE__USAGE, "it names no host");
        hp_hosts_conclude(reader.hosts, reader.error, "%s", path);
    }
    hp_hosts_free(&reader.excluded);
    hp_hosts_free(&reader.job);
    return failed(&reader) ? -1 : 0;
}

int hp_hosts_read_file(struct hp_hosts *hosts, const char *path, struct hp_error *error)
{
    return read_file((struct reader){ .hosts = hosts, .may_refer_to_job = true, .error = error }, path);
}

int hp_node_file_read(struct hp_hosts *hosts, const char *path, struct hp_error *error)
{
    return read_file((struct reader){ .hosts = hosts, .error = error }, path);
}
