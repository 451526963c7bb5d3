/* Figures, as people read them. */
#pragma once

#include "protocol/base/memory.h"
#include "protocol/base/timer.h"

/* Returned by value, so hp_size(n).text lasts to the end of the expression. */
struct hp_word {
    char text[48];
};

HP_PRINTF(1) struct hp_word hp_word(const char *format, ...);
struct hp_word hp_size(double bytes);       /* 812B, 4.1M, 230G: in powers of 1024. */
struct hp_word hp_span(hp_time time);       /* 340us, 12ms, 4.2s, 3m07s, 5h12m, 2d03h */
struct hp_word hp_date(hp_time wall);       /* 2030-01-02 03:04:05 UTC */
struct hp_word hp_local_date(hp_time wall); /* Jan 02 03:04:05 */
struct hp_word hp_timestamp(hp_time wall);  /* 2030-01-02T03:04:05.678Z */
