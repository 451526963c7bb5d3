#include "proxy/view/words.h"

#include <stdarg.h>
#include <stdio.h>
#include <time.h>

struct hp_word hp_word(const char *format, ...)
{
    struct hp_word word;
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(word.text, sizeof word.text, format, arguments);
    va_end(arguments);
    return word;
}

struct hp_word hp_size(double bytes)
{
    const char *unit = "BKMGTPE";

    for (; bytes >= 999.5 && unit[1]; unit++)
        bytes /= 1024;
    return hp_word("%.*f%c", *unit != 'B' && bytes < 99.95, bytes, *unit);
}

struct hp_word hp_span(hp_time time)
{
    long long seconds = time / HP_SECOND, minutes = seconds / 60, hours = minutes / 60;

    if (time <= 0)
        return hp_word("0s");
    if (time < HP_MILLISECOND)
        return hp_word("%dus", (int)time);
    if (time < HP_SECOND)
        return hp_word("%.*fms", time < 10 * HP_MILLISECOND, hp_seconds(time) * 1000);
    if (minutes == 0)
        return hp_word("%.1fs", hp_seconds(time));
    if (hours == 0)
        return hp_word("%lldm%02llds", minutes, seconds % 60);
    return hours < 24 ? hp_word("%lldh%02lldm", hours, minutes % 60)
                      : hp_word("%lldd%02lldh", hours / 24, hours % 24);
}

struct hp_word hp_date(hp_time wall)
{
    struct hp_word date = { "" };
    struct tm parts;

    if (gmtime_r(&(time_t){ wall / HP_SECOND }, &parts))
        strftime(date.text, sizeof date.text, "%F %T UTC", &parts);
    return date;
}

const char *hp_state_name(uint32_t state)
{
    switch (state) {
    case 'R':
        return "running";
    case 'S':
    case 'I':
        return "sleeping";
    case 'D':
        return "blocked";
    case 'T':
        return "stopped";
    case 't':
        return "traced";
    case 'Z':
    case 'X':
        return "zombie";
    default:
        return "unknown";
    }
}
