#include "protocol/base/list.h"

void hp_list_append(struct hp_list *list, struct hp_entry *entry, void *item)
{
    hp_list_remove(entry);
    *entry = (struct hp_entry){ .list = list, .previous = list->last, .item = item };
    *(list->last ? &list->last->next : &list->first) = entry;
    list->last = entry;
    list->count++;
}

void hp_list_remove(struct hp_entry *entry)
{
    struct hp_list *list = entry->list;

    if (!list)
        return;
    *(entry->previous ? &entry->previous->next : &list->first) = entry->next;
    *(entry->next ? &entry->next->previous : &list->last) = entry->previous;
    list->count--;
    *entry = (struct hp_entry){ 0 };
}

void *hp_entry_item(const struct hp_entry *entry)
{
    return entry ? entry->item : NULL;
}
