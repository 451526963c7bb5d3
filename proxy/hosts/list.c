/* A host list: patterns between commas or spaces, and ClusterShell's operators, from left to right. */
#include <stdlib.h>
#include <string.h>

#include "proxy/hosts/private.h"

#define SEPARATORS ", \t\r\n"
#define OPERATORS "!&^"

enum operation { ADD = ',', REMOVE = '!', KEEP = '&', TOGGLE = '^', EXCLUDE = '-' };

/* Adds each term as its operation's sign followed by its pattern. */
static int split_terms(const char *at, struct hp_strings *terms, struct hp_error *error)
{
    for (size_t gap; at[gap = strspn(at, SEPARATORS)];) {
        if (at[gap] == TOGGLE && (terms->count == 0 || memchr(at, ',', gap)))
            return hp_fail(error, HP__CODE__USAGE,
                           "\"%.60s\" could be pdsh's file or Open MPI's exclusion; write @FILE or -HOST",
                           at + gap);
        at += gap;
        char sign = (char)(strchr(OPERATORS "-", *at) ? *at++ : ADD);
        const char *pattern = at + (sign == EXCLUDE ? 0 : strspn(at, " \t"));
        at = hp_pattern_end(pattern, SEPARATORS OPERATORS);
        if (at == pattern || (strchr(OPERATORS, sign) && terms->count == 0))
            return hp_fail(error, HP__CODE__USAGE, "\"%c\" lacks its hosts; write n[1-4]!n2 or n[1-4],-n2",
                           sign);
        hp_strings_take(terms, hp_format("%c%.*s", sign, (int)(at - pattern), pattern));
    }
    return 0;
}

/* Whether a term's operator is applied now. In a!b!c, that waits for the last. */
static bool ends_operand(const struct hp_strings *terms, size_t i)
{
    char sign = terms->at[i][0];

    return strchr(OPERATORS, sign) &&
           !(sign == REMOVE && i + 1 < terms->count && terms->at[i + 1][0] == REMOVE);
}

static int check_terms(const struct hp_strings *terms, struct hp_error *error)
{
    size_t adding = 0, removing = 0, passes = 0, count;

    for (size_t i = 0; i < terms->count; i++) {
        if (hp_pattern_count(terms->at[i] + 1, &count, error) < 0)
            return -1;
        *(terms->at[i][0] == ADD || terms->at[i][0] == TOGGLE ? &adding : &removing) += count;
        passes += ends_operand(terms, i);
    }
    if (passes > HP_MOST_PASSES)
        return hp_fail(error, HP__CODE__USAGE, "more than 1,000 operators, which is the limit; use ranges");
    return HP_MAX(adding, removing) > HP_MOST_HOSTS ? hp_hosts_fail_too_many(error) : 0;
}

static void expand_pattern(struct hp_hosts *hosts, const char *pattern, size_t slots, struct hp_error *error)
{
    struct hp_strings words = { 0 };

    hp_pattern_expand(pattern, &words);
    for (size_t i = 0; i < words.count; i++) {
        size_t own_slots = slots;
        hp_name_parse(&words.at[i], &own_slots, error);
        hp_hosts_take(hosts, words.at[i], own_slots);
    }
    free(words.at);
}

static void toggle(struct hp_hosts *hosts, struct hp_hosts *others)
{
    struct hp_hosts before = { 0 };

    hp_hosts_copy(&before, hosts);
    hp_hosts_keep(hosts, others, false);
    hp_hosts_keep(others, &before, false);
    hp_hosts_copy(hosts, others);
    hp_hosts_free(&before);
}

static void evaluate(struct hp_hosts *hosts, const struct hp_strings *terms, size_t slots,
                     struct hp_error *error)
{
    struct hp_hosts excluded = { 0 }; /* As in pdsh, these go last, wherever they stand. */
    struct hp_hosts operand = { 0 };

    for (size_t i = 0; i < terms->count && error->code == HP__CODE__NONE; i++) {
        enum operation operation = (enum operation)terms->at[i][0];
        expand_pattern(operation == ADD       ? hosts
                       : operation == EXCLUDE ? &excluded
                                              : &operand,
                       terms->at[i] + 1, slots, error);
        if (!ends_operand(terms, i))
            continue;
        if (operation == TOGGLE)
            toggle(hosts, &operand);
        else if (operation == KEEP)
            hp_hosts_keep(hosts, &operand, true);
        else
            hp_hosts_remove(hosts, &operand, error);
        hp_hosts_free(&operand);
    }
    hp_hosts_remove(hosts, &excluded, error);
    hp_hosts_free(&excluded);
    hp_hosts_free(&operand);
}

int hp_list_expand(struct hp_hosts *hosts, const char *list, size_t slots, struct hp_error *error)
{
    struct hp_strings terms = { 0 };

    if (split_terms(list, &terms, error) == 0 && check_terms(&terms, error) == 0)
        evaluate(hosts, &terms, slots, error);
    hp_strings_free(&terms);
    return error->code == HP__CODE__NONE ? 0 : -1;
}

int hp_list_read(struct hp_hosts *hosts, const char *list, size_t slots, struct hp_error *error)
{
    hp_list_expand(hosts, list, slots, error);
    return hp_hosts_conclude(hosts, error, "in the hosts \"%.60s%s\"", list, strlen(list) > 60 ? "..." : "");
}

int hp_hosts_expand(struct hp_hosts *hosts, const char *list, struct hp_error *error)
{
    return hp_list_read(hosts, list, 1, error);
}
