#include "proxy/top/list.h"

#include <stdlib.h>
#include <string.h>

#include "proxy/view/marks.h"

enum { MOST_SHOWN_OF_CLOSED_HOST = 3 };

const struct hp_order hp_orders[] = {
    { 't', "trouble", HP_FIGURES, HP_FIGURES },
    { 'h', "host", HP_FIGURES, HP_FIGURES },
    { 'l', "load", HP_LOAD, HP_LOAD },
    { 'c', "CPU", HP_CPU_PERCENT, HP_CPU_PERCENT },
    { 'm', "memory", HP_MEMORY_PERCENT, HP_MEMORY_PERCENT },
    { 'n', "network", HP_NETWORK_IN, HP_NETWORK_OUT },
    { 'f', "fabric", HP_FABRIC_IN, HP_FABRIC_OUT },
    { 0 },
};

static double weight_of(const struct hp_listed_host *host, const struct hp_order *order)
{
    double weight = 0;

    if (order == hp_orders)
        return hp_gravity(host->marks);
    for (enum hp_figure figure = order->first; figure <= order->last && figure < HP_FIGURES; figure++)
        weight += host->figures.of[figure];
    return weight;
}

static int compare_hosts(const void *left, const void *right, void *reversed)
{
    const struct hp_listed_host *a = *(bool *)reversed ? right : left, *b = *(bool *)reversed ? left : right;

    if (a->weight != b->weight)
        return a->weight > b->weight ? -1 : 1;
    return strverscmp(a->reading->host, b->reading->host);
}

static size_t rows_if_open(const Hp__Sample *sample)
{
    size_t count = 1;

    for (size_t i = 0; sample && i < sample->n_commands; i++)
        count += 1 + sample->commands[i]->n_processes;
    return count;
}

/* A closed host still shows a few ranks that are stopped or idle: their pids are what one wants next. */
static void add_rows(struct hp_top_list *list, const struct hp_listed_host *host)
{
    const Hp__Sample *sample = host->reading->sample;
    bool open = list->open != hp_strings_contain(&list->toggled, host->reading->host);
    size_t shown = 0;

    list->rows[list->row_count++] = (struct hp_row){ .host = host };
    for (size_t i = 0; sample && i < sample->n_commands; i++) {
        const Hp__Sample__Command *command = sample->commands[i];
        if (open)
            list->rows[list->row_count++] = (struct hp_row){ host, command, NULL };
        for (size_t j = 0; j < command->n_processes; j++) {
            const Hp__Sample__Process *process = command->processes[j];
            if (open || (hp_process_marks(command, process) & (1U << HP_STOPPED | 1U << HP_IDLE) &&
                         shown++ < MOST_SHOWN_OF_CLOSED_HOST))
                list->rows[list->row_count++] = (struct hp_row){ host, command, process };
        }
    }
}

void hp_top_list_arrange(struct hp_top_list *list, size_t room)
{
    size_t count = list->readings.count, most_rows = 0;

    list->hosts = hp_realloc(list->hosts, (count + 1) * sizeof *list->hosts);
    for (size_t i = 0; i < count; i++) {
        const Hp__Reading *reading = list->readings.at[i];
        list->hosts[i] =
            (struct hp_listed_host){ reading, hp_figures_of(reading), hp_host_marks(reading), 0 };
        list->hosts[i].weight = weight_of(&list->hosts[i], list->order);
        most_rows += rows_if_open(reading->sample);
    }
    qsort_r(list->hosts, count, sizeof *list->hosts, compare_hosts, &list->reversed);
    list->open = list->opening == HP_OPEN_IF_THEY_FIT ? most_rows <= room : list->opening == HP_ALL_OPEN;
    list->rows = hp_realloc(list->rows, (most_rows + 1) * sizeof *list->rows);
    list->row_count = 0;
    for (size_t i = 0; i < count; i++)
        add_rows(list, &list->hosts[i]);
}

void hp_top_list_toggle(struct hp_top_list *list, const char *host)
{
    struct hp_strings toggled = { 0 };

    for (size_t i = 0; host && i < list->toggled.count; i++)
        if (strcmp(list->toggled.at[i], host) != 0)
            hp_strings_add(&toggled, list->toggled.at[i]);
    if (host && toggled.count == list->toggled.count)
        hp_strings_add(&toggled, host);
    hp_strings_free(&list->toggled);
    list->toggled = toggled;
    list->opening = list->open == (host != NULL) ? HP_ALL_OPEN : HP_ALL_CLOSED;
}

void hp_top_list_free(struct hp_top_list *list)
{
    hp_readings_free(&list->readings);
    hp_strings_free(&list->toggled);
    free(list->hosts);
    free(list->rows);
}
