/* The container, and what it takes to use it as a set. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "proxy/hosts/private.h"

void hp_hosts_take(struct hp_hosts *hosts, char *name, size_t slots)
{
    hosts->slots = hp_grow(hosts->slots, hosts->names.count, sizeof *hosts->slots);
    hosts->slots[hosts->names.count] = slots;
    hp_strings_take(&hosts->names, name);
}

int hp_hosts_take_line(struct hp_hosts *hosts, char *name, size_t slots, struct hp_error *error)
{
    size_t count = hosts->names.count;

    if (count > 0 && strcmp(hosts->names.at[count - 1], name) == 0) {
        hosts->slots[count - 1] += slots;
        free(name);
        return 0;
    }
    hp_hosts_take(hosts, name, slots);
    return count < HP_MOST_HOSTS ? 0 : hp_hosts_fail_too_many(error);
}

void hp_hosts_copy(struct hp_hosts *hosts, const struct hp_hosts *from)
{
    for (size_t i = 0; i < from->names.count; i++)
        hp_hosts_take(hosts, hp_strdup(from->names.at[i]), from->slots[i]);
}

void hp_hosts_free(struct hp_hosts *hosts)
{
    hp_strings_free(&hosts->names);
    free(hosts->slots);
    hosts->slots = NULL;
}

/* A hash table of places in a list of names: for a million, several times quicker than hp_dictionary. */
struct table {
    uint32_t *cells; /* A place plus one, or 0. */
    size_t size;
};

static struct table table_for(size_t count)
{
    size_t size = 2 * count + 1;

    return (struct table){ hp_alloc(size * sizeof(uint32_t)), size };
}

/* The cell that holds a name, or the empty one where it belongs. */
static uint32_t *cell_of(struct table table, char *const *names, const char *name, size_t length)
{
    for (size_t i = hp_hash(0, name, length) % table.size;; i = (i + 1) % table.size) {
        const char *held = table.cells[i] ? names[table.cells[i] - 1] : NULL;
        if (!held || (strncmp(held, name, length) == 0 && !held[length]))
            return &table.cells[i];
    }
}

static void cut_to(struct hp_hosts *hosts, size_t count)
{
    hosts->names.count = count;
    if (hosts->names.at)
        hosts->names.at[count] = NULL;
}

void hp_hosts_shorten(struct hp_hosts *hosts, size_t most)
{
    for (size_t i = most; i < hosts->names.count; i++)
        free(hosts->names.at[i]);
    cut_to(hosts, HP_MIN(most, hosts->names.count));
}

uint32_t *hp_hosts_merge_and_track(struct hp_hosts *hosts)
{
    struct table seen = table_for(hosts->names.count);
    char **names = hosts->names.at;
    uint32_t kept = 0, *places = hp_alloc(hosts->names.count * sizeof *places);

    for (size_t i = 0; i < hosts->names.count; i++) {
        uint32_t *cell = cell_of(seen, names, names[i], strlen(names[i]));
        if (*cell) {
            hosts->slots[*cell - 1] += hosts->slots[i];
            free(names[i]);
        } else {
            names[kept] = names[i];
            hosts->slots[kept] = hosts->slots[i];
            *cell = ++kept;
        }
        places[i] = *cell - 1;
    }
    cut_to(hosts, kept);
    free(seen.cells);
    return places;
}

void hp_hosts_merge(struct hp_hosts *hosts)
{
    free(hp_hosts_merge_and_track(hosts));
}

static struct table table_of(const struct hp_strings *names)
{
    struct table table = table_for(names->count);

    for (uint32_t i = 0; i < names->count; i++)
        *cell_of(table, names->at, names->at[i], strlen(names->at[i])) = i + 1;
    return table;
}

void hp_hosts_keep(struct hp_hosts *hosts, const struct hp_hosts *others, bool named)
{
    struct table table = table_of(&others->names);
    char *const *others_names = others->names.at;
    size_t kept = 0, length;

    for (size_t i = 0; i < hosts->names.count; i++) {
        char *name = hosts->names.at[i];
        const char *host = hp_name_host(name, &length);
        if (named == (*cell_of(table, others_names, name, strlen(name)) ||
                      *cell_of(table, others_names, host, length))) {
            hosts->names.at[kept] = name;
            hosts->slots[kept++] = hosts->slots[i];
        } else {
            free(name);
        }
    }
    cut_to(hosts, kept);
    free(table.cells);
}

/* Fails if a host of `longer` has a domain, and `shorter` has it without. */
static int check_domains(const struct hp_strings *longer, const struct hp_strings *shorter,
                         struct hp_error *error)
{
    struct table table = { 0 };
    size_t length;

    for (size_t i = 0; i < longer->count && error->code == HP__CODE__NONE; i++) {
        const char *host = hp_name_host(longer->at[i], &length);
        size_t first_part = strcspn(host, ".");
        if (first_part >= length || strspn(host, HP_DIGITS) == first_part)
            continue;
        if (!table.cells)
            table = table_of(shorter);
        if (*cell_of(table, shorter->at, host, first_part))
            hp_fail(error, HP__CODE__USAGE,
                    "%.*s and %.*s may be one host, and only one of them is excluded; write both alike",
                    (int)first_part, host, (int)length, host);
    }
    free(table.cells);
    return error->code == HP__CODE__NONE ? 0 : -1;
}

int hp_hosts_remove(struct hp_hosts *hosts, const struct hp_hosts *others, struct hp_error *error)
{
    if (others->names.count == 0)
        return 0;
    hp_hosts_keep(hosts, others, false);
    if (check_domains(&hosts->names, &others->names, error) < 0)
        return -1;
    return check_domains(&others->names, &hosts->names, error);
}

int hp_hosts_fail_too_many(struct hp_error *error)
{
    return hp_fail(error, HP__CODE__USAGE, "more than 1,000,000 hosts, which is the limit; check the ranges");
}

int hp_hosts_conclude(struct hp_hosts *hosts, struct hp_error *error, const char *place, ...)
{
    struct hp_error cause = *error;
    char where[sizeof error->why];
    va_list arguments;

    if (cause.code == HP__CODE__NONE)
        return 0;
    va_start(arguments, place);
    vsnprintf(where, sizeof where, place, arguments);
    va_end(arguments);
    hp_hosts_free(hosts);
    *error = (struct hp_error){ 0 };
    return hp_fail(error, cause.code, "%s: %s", where, cause.why);
}

static int read_any(struct hp_hosts *hosts, const char *text, size_t bare_slots, struct hp_rankfile *bound,
                    struct hp_error *error)
{
    if (strcmp(text, "@job") == 0)
        return hp_hosts_read_job(hosts, error);
    if (strcmp(text, "@") == 0) /* As @$PBS_NODEFILE is, outside a job. */
        return hp_fail(error, HP__CODE__USAGE, "\"@\" lacks a file's name; write @FILE or @job");
    if (hp_after(text, "@~/") && getenv("HOME")) { /* The shell leaves a tilde there alone. */
        char *path = hp_format("%s%s", getenv("HOME"), text + 2);
        int result = hp_host_file_read(hosts, path, bound, error);
        free(path);
        return result;
    }
    if (*text == '@')
        return hp_host_file_read(hosts, text + 1, bound, error);
    if (hp_list_read(hosts, text, bare_slots, error) < 0)
        return -1;
    if (hosts->names.count > 0)
        return 0;
    hp_hosts_free(hosts);
    return hp_fail(error, HP__CODE__USAGE, "the list of hosts is empty");
}

int hp_hosts_read(struct hp_hosts *hosts, const char *text, struct hp_error *error)
{
    return read_any(hosts, text, 1, NULL, error);
}

int hp_hosts_read_as_written(struct hp_hosts *hosts, const char *text, struct hp_rankfile *bound,
                             struct hp_error *error)
{
    return read_any(hosts, text, HP_NO_SLOTS, bound, error);
}
