#include "tests/sim/world.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

struct world world;

/* SplitMix64, for which neighbouring seeds give unrelated sequences. */
uint64_t random_bits(void)
{
    uint64_t bits = world.chance += 0x9e3779b97f4a7c15;

    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
}

size_t random_below(size_t limit)
{
    return random_bits() % limit;
}

hp_time random_time(hp_time least, hp_time most)
{
    return least + (hp_time)random_below((size_t)(most - least + 1));
}

bool one_in(size_t cases)
{
    return random_below(cases) == 0;
}

struct hp_timer timer_for(void (*callback)(void *item), void *item)
{
    return (struct hp_timer){ .timers = &world.timers, .callback = callback, .item = item };
}

static void print_line(const char *format, va_list arguments)
{
    printf("%11.6f  ", hp_seconds(now()));
    vprintf(format, arguments);
    putchar('\n');
}

void narrate(const char *format, ...)
{
    va_list arguments;

    if (!world.verbose)
        return;
    va_start(arguments, format);
    print_line(format, arguments);
    va_end(arguments);
}

void violation(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    print_line(format, arguments);
    va_end(arguments);
    _Exit(EXIT_FAILURE);
}
