#include "proxy/ssh_grammar.h"

#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

bool hp_ssh_read_seconds(const char *text, int *seconds)
{
    static const char units[] = "smhdw";
    static const int unit_seconds[] = { 1, 60, 3600, 86400, 7 * 86400 };
    long long total = 0;

    *seconds = -1;
    if (strcmp(text, "none") == 0)
        return true;
    do {
        char *end;
        long long number = strtoll(text, &end, 10);
        const char *unit = *end ? strchr(units, tolower((unsigned char)*end)) : units;
        if (!isdigit((unsigned char)*text) || !unit || number > INT_MAX)
            return false;
        total += number * unit_seconds[unit - units];
        if (total > INT_MAX)
            return false;
        text = *end ? end + 1 : end;
    } while (*text);
    *seconds = (int)total;
    return true;
}

bool hp_ssh_read_count(const char *text, int *count)
{
    char *end;
    long long number = strtoll(text, &end, 10);

    *count = (int)number;
    return end > text && !*end && number >= 0 && number <= INT_MAX;
}
