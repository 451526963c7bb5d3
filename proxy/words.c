#include "proxy/words.h"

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

static struct hp_word calendar_word(hp_time wall, struct tm *(*split)(const time_t *, struct tm *),
                                    const char *format)
{
    struct hp_word word = { "" };
    struct tm parts = { 0 };

    split(&(time_t){ wall / HP_SECOND }, &parts);
    strftime(word.text, sizeof word.text, format, &parts);
    return word;
}

struct hp_word hp_date(hp_time wall)
{
    return calendar_word(wall, gmtime_r, "%F %T UTC");
}

struct hp_word hp_local_date(hp_time wall)
{
    return calendar_word(wall, localtime_r, "%b %d %T");
}

struct hp_word hp_timestamp(hp_time wall)
{
    return hp_word("%s.%03dZ", calendar_word(wall, gmtime_r, "%FT%T").text,
                   (int)(wall % HP_SECOND / HP_MILLISECOND));
}
