/* The hosts of one word in a file: a list, an exclusion, or a reference to the job's hosts. */
#include <stdlib.h>
#include <string.h>

#include "proxy/hosts/file/reader.h"

/* Open MPI's +nINDEX is a host of the allocation, and +e[:COUNT] those that no line has named yet. */
static void find_in_job(struct hp_file_reader *reader, const char *word, struct hp_hosts *found)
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

static int apply(const struct hp_attributes *attributes, struct hp_hosts *found, struct hp_error *error)
{
    for (size_t i = 0; i < found->names.count; i++) {
        if (hp_is_number(found->names.at[i])) /* Such as the 4 of a spreadsheet's n1,4 */
            return hp_fail(error, HP__CODE__USAGE,
                           "\"%s\" is a number, not a host; write slots as HOST:SLOTS", found->names.at[i]);
        if (hp_attributes_apply(attributes, &found->names.at[i], &found->slots[i], error) < 0)
            return -1;
    }
    return 0;
}

void hp_entry_take(struct hp_file_reader *reader, const char *word, const struct hp_attributes *attributes)
{
    bool excludes = *word == '^' || *word == '-';
    struct hp_hosts found = { 0 };

    word += excludes;
    if (*word == '+')
        find_in_job(reader, word, &found);
    else
        hp_list_expand(&found, word, HP_NO_SLOTS, reader->error);
    for (size_t i = 0; i < found.names.count && *word == '+' && attributes->slots != HP_NO_SLOTS; i++)
        found.slots[i] = HP_NO_SLOTS; /* The line's count replaces the job's. */
    if (reader->error->code == HP__CODE__NONE && apply(attributes, &found, reader->error) == 0 &&
        reader->bound)
        hp_binding_take(reader, &found, excludes ? &HP_NO_ATTRIBUTES : attributes);
    for (size_t i = 0; i < found.names.count && reader->error->code == HP__CODE__NONE; i++)
        hp_hosts_take_line(excludes ? &reader->excluded : reader->hosts, hp_strdup(found.names.at[i]),
                           found.slots[i], reader->error);
    hp_hosts_free(&found);
}
