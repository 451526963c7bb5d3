#include "proxy/trace/clock.h"

#include <stdio.h>
#include <time.h>

const char *hp_utc_words(hp_time wall)
{
    static char words[64];
    struct tm parts = { 0 };

    gmtime_r(&(time_t){ wall / HP_SECOND }, &parts);
    size_t length = strftime(words, sizeof words, "%FT%T", &parts);
    snprintf(words + length, sizeof words - length, ".%03dZ", (int)(wall % HP_SECOND / HP_MILLISECOND));
    return words;
}

const char *hp_local_words(hp_time wall)
{
    static char words[64];
    struct tm parts = { 0 };

    localtime_r(&(time_t){ wall / HP_SECOND }, &parts);
    strftime(words, sizeof words, "%b %d %T", &parts);
    return words;
}
