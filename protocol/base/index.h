/* Finds items by a key that is their first field. Starts zeroed, and holds no memory while empty. */
#pragma once

#include <stdint.h>

/* For items that begin with a uint64_t. */
struct hp_index {
    void *root;
};
void hp_index_add(struct hp_index *index, uint64_t *item);
void hp_index_remove(struct hp_index *index, const uint64_t *item);
void *hp_index_find(const struct hp_index *index, uint64_t id);

/* For items that begin with a char *. */
struct hp_dictionary {
    void *root;
};
void hp_dictionary_add(struct hp_dictionary *dictionary, char **item);
void hp_dictionary_remove(struct hp_dictionary *dictionary, char *const *item);
void *hp_dictionary_find(const struct hp_dictionary *dictionary, const char *key);
