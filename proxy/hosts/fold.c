/* Folds names into a list. Each pass takes one more number from the right of every item, and joins
 * neighbours that differ only there. All to its left is still plain, so the order is kept. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "proxy/hosts/private.h"

enum { MOST_IN_PORTABLE_BRACKETS = 10000 }; /* pdsh takes 10,240 ranges, of 16,384 names each. */

struct item {
    char *text;
    size_t start, end; /* Of this pass's number. They are equal when none is left. */
};

static bool step_left(struct item *item)
{
    item->end = item->start;
    while (item->end > 0 && !isdigit((unsigned char)item->text[item->end - 1]))
        item->end--;
    item->start = item->end;
    while (item->start > 0 && item->end - item->start < HP_MOST_DIGITS &&
           isdigit((unsigned char)item->text[item->start - 1]))
        item->start--;
    return item->start < item->end;
}

static bool differ_only_in_number(const struct item *a, const struct item *b)
{
    return a->start < a->end && b->start < b->end && a->start == b->start &&
           memcmp(a->text, b->text, a->start) == 0 && strcmp(a->text + a->end, b->text + b->end) == 0;
}

/* Whether a range that begins at `first` would give `item` after so many steps, with the same zeros. A padded
 * range never grows wider, since ClusterShell refuses [01-128]. */
static bool continues(const struct item *first, size_t steps, const struct item *item)
{
    const char *digits = item->text + item->start;
    size_t width = item->end - item->start, first_width = first->end - first->start;
    bool is_padded = first_width > 1 && first->text[first->start] == '0';
    uint64_t from = 0, number = 0;

    for (size_t i = first->start; i < first->end; i++)
        from = 10 * from + (uint64_t)(first->text[i] - '0');
    for (size_t i = 0; i < width; i++)
        number = 10 * number + (uint64_t)(digits[i] - '0');
    return number == from + steps && (width == first_width || (!is_padded && *digits != '0'));
}

static void add_number(struct hp_buffer *text, const char *before, const struct item *item)
{
    hp_buffer_add_text(text, before);
    hp_buffer_add(text, item->text + item->start, item->end - item->start);
}

/* Leaves the first item standing for all of them. */
static void join(struct item *items, size_t count)
{
    struct hp_buffer text = { 0 };

    hp_buffer_add(&text, items->text, items->start);
    for (size_t first = 0, next = 1; first < count; first = next++) {
        while (next < count && continues(&items[first], next - first, &items[next]))
            next++;
        add_number(&text, first == 0 ? "[" : ",", &items[first]);
        if (next - first > 1)
            add_number(&text, "-", &items[next - 1]);
    }
    hp_buffer_add_text(&text, "]");
    hp_buffer_add_text(&text, items->text + items->end);
    for (size_t i = 0; i < count; i++)
        free(items[i].text);
    items->text = hp_strdup(hp_buffer_text(&text));
    hp_buffer_free(&text);
}

static size_t join_neighbours(struct item *items, size_t count, size_t most)
{
    size_t kept = 0;

    for (size_t first = 0, next = 1; first < count; first = next++) {
        while (next < count && next - first < most && differ_only_in_number(&items[first], &items[next]))
            next++;
        if (next - first > 1)
            join(&items[first], next - first);
        items[kept++] = items[first];
    }
    return kept;
}

static struct item *make_items(char *const *names, size_t count)
{
    struct item *items = hp_alloc((count + 1) * sizeof *items);

    for (size_t i = 0; i < count; i++) /* Ranges cannot stand within an IPv6 address's brackets. */
        items[i] = (struct item){ .text = hp_strdup(names[i]), .start = strcspn(names[i], "[") };
    return items;
}

/* Frees the items. */
static char *make_list(struct item *items, size_t count)
{
    struct hp_buffer list = { 0 };

    for (size_t i = 0; i < count; i++) {
        hp_buffer_add_text(&list, i > 0 ? "," : "");
        hp_buffer_add_text(&list, items[i].text);
        free(items[i].text);
    }
    free(items);
    return hp_buffer_text(&list);
}

char *hp_hosts_fold(char *const *names, size_t count)
{
    struct item *items = make_items(names, count);

    for (bool has_numbers = true; has_numbers; count = join_neighbours(items, count, SIZE_MAX)) {
        has_numbers = false;
        for (size_t i = 0; i < count; i++)
            has_numbers |= step_left(&items[i]);
    }
    return make_list(items, count);
}

/* Slurm refuses text after brackets, pdsh a third pair of them, and ClusterShell brackets within a number. */
char *hp_hosts_fold_portably(char *const *names, size_t count)
{
    struct item *items = make_items(names, count);

    for (struct item *item = items; item < items + count; item++) {
        step_left(item);
        if (item->text[item->end] || (item->start > 0 && isdigit((unsigned char)item->text[item->start - 1])))
            item->start = item->end;
    }
    return make_list(items, join_neighbours(items, count, MOST_IN_PORTABLE_BRACKETS));
}
