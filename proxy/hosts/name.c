/* One host's name and slots, wherever they are written. */
#include <arpa/inet.h>
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "proxy/hosts/private.h"
#include "system/os.h"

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
    else if (*word == '@')
        advice = "write a group's hosts out, and give @FILE or @job alone";
    else if (strchr(word, '/') && !hp_after(word, "ssh://"))
        advice = "a host file is given as @FILE";
    else if (strchr(word, ':') || strchr(word, '['))
        advice = "write HOST:SLOTS, [IPV6]:SLOTS, or a range as n[1-4]";
    return hp_fail(error, HP__CODE__USAGE, "\"%.60s\" is not a host name; %s", word, advice);
}

static void replace(char **name, char *with)
{
    free(*name);
    *name = with;
}

static int check_port(const char *port, struct hp_error *error)
{
    unsigned long number = strtoul(port, NULL, 10);

    if (!hp_is_number(port) || number == 0 || number > UINT16_MAX)
        return hp_fail(error, HP__CODE__USAGE, "\"%.60s\" is not a port; give 1 to 65535", port);
    return 0;
}

/* Any unprivileged port, and the usual choices for sshd below those. 22 and 122 are likelier as slots. */
bool hp_looks_like_port(size_t number)
{
    return (number >= IPPORT_RESERVED && number <= UINT16_MAX) || number == 443 ||
           (number >= 222 && number < IPPORT_RESERVED && number % 100 == 22);
}

int hp_fail_port_or_slots(const char *name, size_t length, const char *number, struct hp_error *error)
{
    int shown = (int)HP_MIN(length, 60);

    return hp_fail(error, HP__CODE__USAGE,
                   "the %.20s after \"%.*s\" could be a port, as in pssh, or slots, as in MPI; write "
                   "ssh://%.*s:%.20s or %.*s*%.20s",
                   number, shown, name, shown, name, number, shown, name, number);
}

/* Reads :SLOTS. As in Hydra, one more field may follow, such as an adapter's name, and is ignored. */
static int parse_fields(const char *word, const char *fields, size_t *slots, struct hp_error *error)
{
    const char *third = strchrnul(fields + 1, ':');

    if (*third && strchr(third + 1, ':'))
        return refuse(word, error);
    char *number = hp_strndup(fields + 1, (size_t)(third - fields - 1));
    int result = hp_slots_parse(number, slots, error);
    if (result == 0 && hp_looks_like_port(*slots))
        result = hp_fail_port_or_slots(word, (size_t)(fields - word), number, error);
    free(number);
    return result;
}

/* Checks [ssh://][USER@]HOST. Returns what follows, which is empty or begins with a colon; or NULL. */
static const char *skip_name(const char *word)
{
    size_t length;
    const char *start = after_user(word), *host = hp_name_host(word, &length);
    const char *user = hp_after(word, "ssh://") ? word + strlen("ssh://") : word;
    bool bracketed = host > start;

    if (!bracketed && strchr(host, ':') && !hp_is_ipv6(host, length))
        length = strcspn(host, ":");
    if (length == 0 || strlen(word) > LONGEST_NAME || strchr("-@", *user) || strchr("-.+", *host) ||
        !is_made_of(user, start, "._-+@\\$") || !is_made_of(host, host + length, "._-+%:"))
        return NULL;
    if (bracketed && !(host[length] && hp_is_ipv6(host, length)))
        return NULL;
    return strchr(":", host[length + bracketed]) ? host + length + bracketed : NULL;
}

/* Cuts the word at `end`, and takes the brackets from round an IPv6 address. */
static void keep_name(char *word, const char *end)
{
    char *host = word + (after_user(word) - word);
    size_t bracketed = *host == '[', length = (size_t)(end - host) - 2 * bracketed;

    memmove(host, host + bracketed, length);
    host[length] = '\0';
}

/* Reads [USER@]HOST[:NUMBER], or a URI. If `slots` is NULL, the number is a port. */
static int parse_address(char **word, size_t *slots, struct hp_error *error)
{
    if (strcmp(*word, ":") == 0) /* As in GNU parallel. */
        replace(word, hp_strdup(hp_host_name()));
    const char *rest = skip_name(*word);

    if (!rest)
        return refuse(*word, error);
    if (hp_after(*word, "ssh://")) /* ssh is given a URI as it is. */
        return *rest ? check_port(rest + 1, error) : 0;
    if (*rest && !slots) {
        replace(word, hp_format("ssh://%s", *word));
        return parse_address(word, NULL, error);
    }
    if (*rest && parse_fields(*word, rest, slots, error) < 0)
        return -1;
    keep_name(*word, rest);
    return 0;
}

/* GNU parallel's SLOTS/HOST[:PORT], and Julia's with a star. */
static int parse_leading_slots(char **word, size_t digits, size_t *slots, struct hp_error *error)
{
    (*word)[digits] = '\0';
    if (hp_slots_parse(*word, slots, error) < 0)
        return -1;
    replace(word, hp_strdup(*word + digits + 1));
    return parse_address(word, NULL, error);
}

/* Slurm's HOST*SLOTS. */
static int parse_trailing_slots(char **word, char *star, size_t *slots, struct hp_error *error)
{
    size_t other_slots = HP_NO_SLOTS;

    *star = '\0';
    if (hp_slots_parse(star + 1, slots, error) < 0 || parse_address(word, &other_slots, error) < 0)
        return -1;
    if (other_slots != HP_NO_SLOTS)
        return hp_fail(error, HP__CODE__USAGE, "\"%.60s\" has slots after both : and *; keep one", *word);
    return 0;
}

int hp_name_parse(char **word, size_t *slots, struct hp_error *error)
{
    size_t digits = strspn(*word, HP_DIGITS);
    char *star = strrchr(*word, '*');

    if (digits > 0 && ((*word)[digits] == '/' || (*word)[digits] == '*'))
        return parse_leading_slots(word, digits, slots, error);
    if (star && hp_is_number(star + 1))
        return parse_trailing_slots(word, star, slots, error);
    return parse_address(word, slots, error);
}

int hp_name_add_user(char **name, const char *user, struct hp_error *error)
{
    const char *host = after_user(*name);

    replace(name, hp_format("%.*s%s@%s", (int)(host - *name), *name, user, host));
    return skip_name(*name) ? 0 : refuse(*name, error);
}

int hp_name_add_port(char **name, const char *port, struct hp_error *error)
{
    const char *host = after_user(*name);

    replace(name, hp_format(strchr(host, ':') ? "ssh://%.*s[%s]:%s" : "ssh://%.*s%s:%s", (int)(host - *name),
                            *name, host, port));
    return check_port(port, error) < 0 ? -1 : parse_address(name, NULL, error);
}
