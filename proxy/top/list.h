/* What top has to show, in order, as rows. It knows nothing of the terminal. */
#pragma once

#include "proxy/view/figures.h"
#include "proxy/view/readings.h"

struct hp_order {
    char key;
    const char *name;
    enum hp_figure first, last; /* The largest sum of these comes first; or HP_FIGURES. */
};
extern const struct hp_order hp_orders[]; /* Ends with a zeroed one. The first is by marks. */

struct hp_listed_host {
    const Hp__Reading *reading;
    struct hp_figures figures;
    unsigned marks;
    double weight;
};

/* A host's row has no command, and a command's no process. */
struct hp_row {
    const struct hp_listed_host *host;
    const Hp__Sample__Command *command;
    const Hp__Sample__Process *process;
};

/* Set `order`, and zero the rest. */
struct hp_top_list {
    struct hp_readings readings;
    const struct hp_order *order;
    bool reversed;
    enum {
        HP_OPEN_IF_THEY_FIT,
        HP_ALL_OPEN,
        HP_ALL_CLOSED
    } opening;                 /* An open host shows all its processes. */
    struct hp_strings toggled; /* The hosts for which the opposite holds. */

    struct hp_listed_host *hosts;
    struct hp_row *rows;
    size_t row_count;
    bool open;
};

/* Makes the rows anew, for a screen with room for so many. */
void hp_top_list_arrange(struct hp_top_list *list, size_t room);
void hp_top_list_toggle(struct hp_top_list *list, const char *host); /* NULL for all. */
void hp_top_list_free(struct hp_top_list *list);
