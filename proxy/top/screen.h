/* Draws the list with ncurses. */
#pragma once

#include "proxy/top/list.h"

struct hp_viewport {
    size_t first, cursor; /* Rows of the list. */
    bool has_round;
};

void hp_screen_open(void);   /* Fatal if the terminal will not do. */
size_t hp_screen_room(void); /* For rows of the list. */

/* Scrolls the viewport so that its cursor shows. */
void hp_screen_draw(const struct hp_top_list *list, struct hp_viewport *viewport);
