/* A doubly linked list whose entries live inside their items. Heads and entries start zeroed. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct hp_entry {
    struct hp_list *list; /* NULL while in none. */
    struct hp_entry *previous, *next;
    void *item;
};

struct hp_list {
    struct hp_entry *first, *last;
    size_t count;
};

void hp_list_append(struct hp_list *list, struct hp_entry *entry, void *item); /* Moves it if need be. */
void hp_list_remove(struct hp_entry *entry);                                   /* May be in no list. */
void *hp_entry_item(const struct hp_entry *entry);                             /* NULL for NULL. */

#define HP_FIRST(list) hp_entry_item((list)->first)

/* The body may remove or free the current item, and no other. */
#define HP_EACH(type, item, list, field)                                                                    \
    for (type *item = HP_FIRST(list), *item##_next; /* NOLINT(bugprone-macro-parentheses): a declaration */ \
         (item) && (item##_next = hp_entry_item((item)->field.next), true); (item) = item##_next)
