#include "proxy/display/groups.h"

#include <stdlib.h>

#include "protocol/base/memory.h"
#include "proxy/hosts/hosts.h"

struct sorting {
    hp_host_order *order;
    void *context;
};

struct group {
    size_t start, count; /* Among the sorted hosts. */
};

static int compare(const void *left, const void *right, void *item)
{
    const struct sorting *sorting = item;
    size_t a = *(const size_t *)left, b = *(const size_t *)right;
    int order = sorting->order(a, b, sorting->context);

    return order != 0 ? order : HP_ORDER(a, b);
}

void hp_groups_show(const struct hp_strings *hosts, hp_host_order *order, hp_group_shower *show,
                    void *context)
{
    size_t *sorted = hp_alloc(hosts->count * sizeof *sorted), first = 0;
    char **names = hp_alloc(hosts->count * sizeof *names);
    struct group *led_by = hp_alloc(hosts->count * sizeof *led_by);

    for (size_t i = 0; i < hosts->count; i++)
        sorted[i] = i;
    qsort_r(sorted, hosts->count, sizeof *sorted, compare, &(struct sorting){ order, context });
    for (size_t i = 0; i < hosts->count; i++) {
        if (i == 0 || order(first, sorted[i], context) != 0) {
            first = sorted[i];
            led_by[first].start = i;
        }
        led_by[first].count++;
        names[i] = hosts->at[sorted[i]];
    }
    for (size_t host = 0; host < hosts->count; host++) {
        if (led_by[host].count == 0)
            continue;
        char *folded = hp_hosts_fold(names + led_by[host].start, led_by[host].count);
        show(host, folded, led_by[host].count, context);
        free(folded);
    }
    free(led_by);
    free(names);
    free(sorted);
}
