/* One host's name and slots, wherever they are written. */
#include <arpa/inet.h>
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "proxy/hosts/private.h"

enum { LONGEST_NAME = 255 };

int hp_slots_parse(const char *word, size_t *slots, struct hp_error *error)
{
    unsigned long long number = strtoull(word, NULL, 10);

    if (!hp_is_number(word) || number > HP_MOST_SLOTS)
        return hp_fail(error, HP__CODE__USAGE,
                       "\"%.60s\" is not a number of slots; give a whole number up to 1000000", word);
    *slots = (size_t)number;
    return 0;
}

static const char *after_user(const char *name)
{
    const char *at = strrchr(name, '@'), *rest = hp_after(name, "ssh://");

    return at ? at + 1 : rest ? rest : name;
}

const char *hp_name_host(const char *name, size_t *length)
{
    const char *host = after_user(name);

    if (*host == '[')
        *length = strcspn(++host, "]");
    else
        *length = strcspn(host, hp_after(name, "ssh://") ? ":" : "");
    return host;
}

bool hp_is_ipv6(const char *host, size_t length)
{
    char *address = hp_strndup(host, HP_MIN(length, strcspn(host, "%"))); /* Less its zone. */
    bool valid = inet_pton(AF_INET6, address, &(struct in6_addr){ 0 }) == 1;

    free(address);
    return valid;
}

static bool is_made_of(const char *text, const char *end, const char *punctuation)
{
    while (text < end && (isalnum((unsigned char)*text) || strchr(punctuation, *text)))
        text++;
    return text == end;
}

static bool is_ascii(const char *text)
{
    while (*text && isascii(*text))
        text++;
    return !*text;
}

static int refuse(const char *word, struct hp_error *error)
{
    const char *advice = "use letters, digits, dots and dashes";

    if (!is_ascii(word))
        advice = "it has a character that is not ASCII, so type it again";
    else if (strlen(word) > LONGEST_NAME)
        advice = "the longest has 255 characters";
    else if (strchr(word, '/') && !hp_after(word, "ssh://"))
        advice = "a host file is given as @FILE";
    else if (strchr(word, ':') || strchr(word, '['))
        advice = "write HOST:SLOTS, [IPV6]:SLOTS, or a range as n[1-4]";
    return hp_fail(error, HP__CODE__USAGE, "\"%.60s\" is not a host name; %s", word, advice);
}

static bool is_port_or_nothing(const char *rest)
{
    return !*rest || (*rest == ':' && hp_is_number(rest + 1));
}

/* Reads :SLOTS. As in Hydra, one more field may follow, such as an adapter's name, and is ignored. */
static int parse_fields(const char *word, const char *fields, size_t *slots, struct hp_error *error)
{
    const char *third = strchrnul(fields + 1, ':');

    if (*fields != ':' || (*third && strchr(third + 1, ':')))
        return refuse(word, error);
    char *number = hp_strndup(fields + 1, (size_t)(third - fields - 1));
    int result = hp_slots_parse(number, slots, error);
    free(number);
    return result;
}

int hp_name_parse(char *word, size_t *slots, struct hp_error *error)
{
    size_t length;
    const char *start = after_user(word), *host = hp_name_host(word, &length);
    const char *user = hp_after(word, "ssh://") ? word + strlen("ssh://") : word;
    bool bracketed = host > start;

    if (!bracketed && strchr(host, ':') && !hp_is_ipv6(host, length))
        length = strcspn(host, ":");
    if (length == 0 || strlen(word) > LONGEST_NAME || strchr("-@", *user) || strchr("-.+", *host) ||
        !is_made_of(user, start, "._-+@\\$") || !is_made_of(host, host + length, "._-+%:"))
        return refuse(word, error);
    if (bracketed && !(host[length] && hp_is_ipv6(host, length)))
        return refuse(word, error);

    const char *rest = host + length + bracketed;
    if (user > word) /* ssh is given a URI as it is. */
        return is_port_or_nothing(rest) ? 0 : refuse(word, error);
    if (*rest && parse_fields(word, rest, slots, error) < 0)
        return -1;
    char *place = word + (start - word);
    memmove(place, host, length);
    place[length] = '\0';
    return 0;
}
