#include "proxy/hosts/rankfile.h"

#include <stdlib.h>
#include <string.h>

#include "proxy/hosts/line.h"
#include "proxy/hosts/private.h"

struct reader {
    struct hp_rankfile *file; /* Its hosts are at first those of each line, in the file's order. */
    size_t wanted, capacity;
    const struct hp_hosts *job;
    struct hp_roster *roster;
    struct hp_error *error;
};

static int take_relative_host(struct reader *reader, const char *word)
{
    const struct hp_hosts *job = reader->job;
    size_t place = strtoul(word + strlen("+n"), NULL, 10);

    if (job->names.count == 0)
        return hp_fail(reader->error, HP__CODE__USAGE, "%s counts in the job's hosts; give --hosts", word);
    if (place >= job->names.count)
        return hp_fail(reader->error, HP__CODE__USAGE, "%.60s is past the job's last host, which is +n%zu",
                       word, job->names.count - 1);
    hp_hosts_take(&reader->file->hosts, hp_strdup(job->names.at[place]), job->slots[place]);
    return 0;
}

static int take_host(struct reader *reader, const char *word)
{
    const struct hp_hosts *job = reader->job;
    size_t slots = HP_NO_SLOTS, place = 0;

    if (strncasecmp(word, "+n", 2) == 0 && hp_is_number(word + 2))
        return take_relative_host(reader, word);
    char *name = hp_strdup(word);
    if (hp_name_parse(&name, &slots, reader->error) == 0 && slots != HP_NO_SLOTS)
        hp_fail(reader->error, HP__CODE__USAGE, "\"%s\" is not a host name; a rank's host has no count",
                word);
    else if (reader->error->code == HP__CODE__NONE && !reader->roster)
        hp_hosts_take(&reader->file->hosts, hp_strdup(name), HP_NO_SLOTS);
    else if (reader->error->code == HP__CODE__NONE &&
             hp_roster_find(reader->roster, name, &place, reader->error) == 0)
        hp_hosts_take(&reader->file->hosts, hp_strdup(strchr(name, '@') ? name : job->names.at[place]),
                      job->slots[place]);
    free(name);
    return reader->error->code == HP__CODE__NONE ? 0 : -1;
}

/* The list of `slot=LIST`, or NULL. The caller frees. */
static char *slot_list_in(char *const *words)
{
    const char *equals = words[0] ? strchr(words[0], '=') : NULL;
    size_t count = 0;

    if (!equals || (strncasecmp(words[0], "slot=", 5) != 0 && strncasecmp(words[0], "slots=", 6) != 0))
        return NULL;
    while (words[count])
        count++;
    char *line = hp_join(words, count, " "), *list = hp_strdup(strchr(line, '=') + 1);
    free(line);
    return list;
}

static struct hp_rankfile_rank *make_room(struct reader *reader, size_t rank)
{
    struct hp_rankfile *file = reader->file;

    if (rank >= reader->capacity) {
        reader->capacity = 2 * rank + 1;
        file->ranks = hp_realloc(file->ranks, reader->capacity * sizeof *file->ranks);
    }
    while (file->count <= rank)
        file->ranks[file->count++] = (struct hp_rankfile_rank){ 0 };
    return &file->ranks[rank];
}

static int fail_too_many(struct hp_error *error)
{
    return hp_fail(error, HP__CODE__USAGE, "more than 1,000,000 ranks, which is the limit");
}

static void take_line(struct reader *reader, char *const *words, size_t number)
{
    const char *host = hp_line_host_of_rank(words);
    char *slots = host ? slot_list_in(words + 2) : NULL;
    size_t rank = host ? strtoul(words[1], NULL, 10) : 0;

    if (!slots) {
        hp_fail(reader->error, HP__CODE__USAGE, "%s; write a line as: rank 0=HOST slot=0-3",
                host ? "slot= does not follow the host" : "this is not a rank's line");
    } else if (rank >= HP_MOST_SLOTS) {
        fail_too_many(reader->error);
    } else if (rank < reader->wanted || reader->wanted == 0) {
        struct hp_rankfile_rank *entry = make_room(reader, rank);
        if (entry->slots)
            hp_fail(reader->error, HP__CODE__USAGE, "rank %zu is on line %u too; keep one", rank,
                    entry->line);
        else if (take_host(reader, host) == 0)
            *entry = (struct hp_rankfile_rank){ hp_strdup(slots), (uint32_t)number,
                                                (uint32_t)reader->file->hosts.names.count - 1 };
    }
    free(slots);
}

static int read_lines(struct reader *reader, const char *path)
{
    struct hp_rankfile *file = reader->file;
    struct hp_lines lines = { 0 };
    int result = hp_lines_open(&lines, path, reader->error);

    while (hp_lines_next(&lines, reader->error)) {
        if (!lines.comment)
            take_line(reader, lines.words.at, lines.number);
        else if (hp_after(lines.comment, HP_RANKFILE_OF_OS_CPUS))
            file->of_os_cpus = true;
        else if (hp_after(lines.comment, HP_RANKFILE_OF_THREADS))
            file->of_threads = true;
    }
    hp_lines_close(&lines);
    return result < 0 ? -1 : hp_hosts_conclude(&file->hosts, reader->error, "%s:%zu", path, lines.number);
}

/* A host's slots are the same on each of its lines, and must not add up. */
static void merge_hosts(struct hp_rankfile *file)
{
    size_t *slots = file->hosts.slots;

    file->hosts.slots = hp_alloc(file->count * sizeof *slots);
    uint32_t *places = hp_hosts_merge_and_track(&file->hosts);
    for (struct hp_rankfile_rank *rank = file->ranks; rank < file->ranks + file->count; rank++) {
        file->hosts.slots[places[rank->host]] = slots[rank->host];
        rank->host = places[rank->host];
    }
    free(places);
    free(slots);
}

int hp_rankfile_read(struct hp_rankfile *file, const char *path, size_t wanted, const struct hp_hosts *job,
                     struct hp_error *error)
{
    struct reader reader = { .file = file, .wanted = wanted, .job = job, .error = error };

    reader.roster = job->names.count > 0 ? hp_roster_new(&job->names) : NULL;
    int result = read_lines(&reader, path);
    hp_roster_free(reader.roster);
    if (result < 0)
        return -1;
    make_room(&reader, wanted > 0 ? wanted - 1 : 0);
    for (size_t rank = 0; rank < file->count; rank++)
        if (!file->ranks[rank].slots)
            return hp_fail(error, HP__CODE__USAGE, "%s has no line for rank %zu; each rank from 0 needs one",
                           path, rank);
    merge_hosts(file);
    return 0;
}

int hp_rankfile_add(struct hp_rankfile *file, const char *host, const char *cpus, size_t line,
                    struct hp_error *error)
{
    if (file->count == HP_MOST_SLOTS)
        return fail_too_many(error);
    file->of_os_cpus = true;
    file->ranks = hp_grow(file->ranks, file->count, sizeof *file->ranks);
    file->ranks[file->count] =
        (struct hp_rankfile_rank){ hp_strdup(cpus), (uint32_t)line, (uint32_t)file->count };
    file->count++;
    hp_hosts_take(&file->hosts, hp_strdup(host), HP_NO_SLOTS);
    return 0;
}

void hp_rankfile_finish(struct hp_rankfile *file, size_t wanted)
{
    while (file->count > wanted)
        free(file->ranks[--file->count].slots);
    hp_hosts_shorten(&file->hosts, file->count);
    merge_hosts(file);
}

void hp_rankfile_free(struct hp_rankfile *file)
{
    for (size_t i = 0; i < file->count; i++)
        free(file->ranks[i].slots);
    free(file->ranks);
    hp_hosts_free(&file->hosts);
    *file = (struct hp_rankfile){ 0 };
}
