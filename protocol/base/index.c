#include "protocol/base/index.h"

#include <search.h>
#include <string.h>

#include "protocol/base/memory.h"

static int compare_ids(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return HP_ORDER(a, b);
}

static int compare_keys(const void *left, const void *right)
{
    return strcmp(*(char *const *)left, *(char *const *)right);
}

static void *item_in(void *const *node)
{
    return node ? *node : NULL;
}

void hp_index_add(struct hp_index *index, uint64_t *item)
{
    hp_allocated(tsearch(item, &index->root, compare_ids));
}

void hp_index_remove(struct hp_index *index, const uint64_t *item)
{
    tdelete(item, &index->root, compare_ids);
}

void *hp_index_find(const struct hp_index *index, uint64_t id)
{
    return item_in(tfind(&id, &index->root, compare_ids));
}

void hp_dictionary_add(struct hp_dictionary *dictionary, char **item)
{
    hp_allocated(tsearch(item, &dictionary->root, compare_keys));
}

void hp_dictionary_remove(struct hp_dictionary *dictionary, char *const *item)
{
    tdelete(item, &dictionary->root, compare_keys);
}

void *hp_dictionary_find(const struct hp_dictionary *dictionary, const char *key)
{
    return item_in(tfind(&key, &dictionary->root, compare_keys));
}
