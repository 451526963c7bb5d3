/* A host summed up in numbers, for the tables of top and of the report. */
#pragma once

#include "protocol/sample.pb-c.h"
#include "proxy/words.h"

enum hp_figure {
    HP_LOAD,
    HP_CPU_PERCENT,
    HP_MEMORY_PERCENT,
    HP_MEMORY_USED,
    HP_RANKS,
    HP_NETWORK_IN,
    HP_NETWORK_OUT,
    HP_FABRIC_IN,
    HP_FABRIC_OUT,
    HP_FIGURES
};

#define HP_UNKNOWN (-1.0)

struct hp_figures {
    double of[HP_FIGURES]; /* Or HP_UNKNOWN. Traffic is in bytes a second. */
};

struct hp_figures hp_figures_of(const Hp__Reading *reading);
struct hp_word hp_figure_text(const struct hp_figures *figures, enum hp_figure figure);
