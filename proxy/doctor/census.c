#include "proxy/doctor/census.h"

#include <stdlib.h>
#include <string.h>

#include "protocol/base/memory.h"

struct tally {
    char *key; /* NAME=VALUE, or NAME. */
    struct hp_entry entry;
    size_t count;
};

/* Takes over `key`. */
static void count(struct hp_census *census, char *key)
{
    struct tally *tally = hp_dictionary_find(&census->index, key);

    if (tally) {
        free(key);
    } else {
        tally = hp_alloc(sizeof *tally);
        tally->key = key;
        hp_dictionary_add(&census->index, &tally->key);
        hp_list_append(&census->tallies, &tally->entry, tally);
    }
    tally->count++;
}

void hp_census_add(struct hp_census *census, const struct hp_transcript *transcript)
{
    const char *machine = hp_fact(transcript, "machine");

    if (!machine || hp_census_count(census, "machine", machine) > 0)
        return;
    for (size_t i = 0; i < transcript->facts.count; i++) {
        const char *fact = transcript->facts.at[i];
        count(census, hp_strdup(fact));
        count(census, hp_strndup(fact, strcspn(fact, "=")));
    }
}

size_t hp_census_count(const struct hp_census *census, const char *name, const char *value)
{
    char *key = value ? hp_format("%s=%s", name, value) : hp_strdup(name);
    const struct tally *tally = hp_dictionary_find(&census->index, key);

    free(key);
    return tally ? tally->count : 0;
}

void hp_census_free(struct hp_census *census)
{
    HP_EACH (struct tally, tally, &census->tallies, entry) {
        hp_dictionary_remove(&census->index, &tally->key);
        hp_list_remove(&tally->entry);
        free(tally->key);
        free(tally);
    }
}
