#include "proxy/ssh_form.h"

#include <stdlib.h>
#include <string.h>

#include "proxy/common_options.h"
#include "proxy/ssh_options.h"

enum { LONGEST_HOST = 1024 };

static void add_options(struct hp_option_reader *reader)
{
    for (const char *letter = HP_SSH_LETTERS; *letter; letter += letter[1] == ':' ? 2 : 1)
        hp_option_reader_add(reader, (char[]){ *letter, '\0' },
                             (struct hp_known_option){
                                 .kind = HP_SSH_OPTION,
                                 .has_value = letter[1] == ':' ? required_argument : no_argument,
                             });
    hp_common_options_add(reader);
    /* Slurm tells Hydra to pass this to whatever starts its proxies. It means nothing to us. */
    hp_option_reader_add(reader, "--external-launcher",
                         (struct hp_known_option){ .kind = HP_COMMON_OPTION, .meaning = "" });
}

/* ssh reads bob@n1,bob@n2 as a strange user on n2 alone. */
static bool is_host_list(const char *word)
{
    const char *first_at = strchr(word, '@'), *host = first_at ? first_at + 1 : word;

    if (hp_after(word, "ssh://"))
        return strchr(host, ',');
    return first_at == word || strpbrk(host, ", ") || (*host != '[' && strchr(host, '['));
}

static bool is_host_name(const char *host)
{
    for (const char *at = host; *at; at++)
        if ((unsigned char)*at <= ' ' || *at == 0x7f)
            return false;
    return *host && *host != '-' && strlen(host) <= LONGEST_HOST;
}

/* A URI's port beats that of a later option. But the login puts all options first, so it must be one too. */
static void take_port_of_uri(struct hp_command_line *line, const char *address)
{
    const char *host_end = *address == '[' ? strchrnul(address, ']') : address;
    const char *colon = host_end + strcspn(host_end, ":/");

    if (*colon != ':' || !colon[1])
        return;
    char *port = hp_strndup(colon + 1, strcspn(colon + 1, "/"));
    hp_ssh_option_take(line, 'p', port);
    free(port);
}

static int take_destination(struct hp_command_line *line, const char *word, bool options_follow,
                            struct hp_error *error)
{
    const char *uri = hp_after(word, "ssh://"), *at = strrchr(word, '@');
    const char *host = at && !uri ? at + 1 : word;

    if (is_host_list(word))
        return hp_fail(error, HP__CODE__USAGE,
                       "\"%.100s\" is a list of hosts, and this form takes one, as ssh does; "
                       "use `hproxy run HOSTS COMMAND`",
                       word);
    if (!is_host_name(host))
        return hp_fail(error, HP__CODE__USAGE, "\"%.100s\" is not a host name", host);
    hp_strings_add(&line->hosts, host);
    if (uri && options_follow)
        take_port_of_uri(line, at ? at + 1 : uri);
    if (uri && at) {
        hp_strings_add(&line->ssh_keywords, "User"); /* No later option may replace it. */
    } else if (at) {
        char *user = hp_strndup(word, (size_t)(at - word));
        hp_ssh_option_take(line, 'l', user);
        free(user);
    }
    return 0;
}

/* Whatever is amiss with a letter, ssh may know it, or else will say so. */
static int take_option(struct hp_command_line *line, const struct hp_option_reader *reader,
                       const struct hp_argument *argument, struct hp_error *error)
{
    if (!argument->letter)
        return argument->kind == HP_OPTION ? hp_common_option_take(line, argument, error)
                                           : hp_option_refuse(line, reader, argument, error);
    if (argument->kind == HP_OPTION)
        hp_ssh_option_take(line, argument->letter, argument->value);
    else
        hp_ssh_option_leave(line, argument->word);
    return 0;
}

/* As in OpenSSH, options may follow the host too. Returns the words after them, or NULL. */
static char **take_options(struct hp_command_line *line, struct hp_option_reader *reader,
                           bool has_subcommands, struct hp_error *error)
{
    for (;;) {
        char **first = hp_option_reader_rest(reader);
        struct hp_argument argument = hp_option_reader_next(reader);
        char **rest = hp_option_reader_rest(reader);
        int result = 0;

        if (argument.kind == HP_OPERAND) {
            if (line->hosts.count > 0 || (has_subcommands && (line->subcommand = hp_subcommand_find(*first))))
                return first;
            result = take_destination(line, argument.word, *rest && **rest == '-', error);
            line->host_may_be_mistyped = has_subcommands && result == 0 && !strchr(argument.word, '@');
        } else if (argument.kind != HP_OPTIONS_END) {
            result = take_option(line, reader, &argument, error);
        }
        if (result < 0)
            return NULL;
        if (argument.letter || !argument.option)
            hp_strings_add_all(&line->for_ssh, first, (size_t)(rest - first));
        if (argument.kind == HP_OPTIONS_END || line->wants_help || line->wants_version)
            return rest;
    }
}

static int take_command(struct hp_command_line *line, char **words, struct hp_error *error)
{
    for (; *words; words++) {
        hp_strings_add(&line->for_ssh, *words);
        if (line->hosts.count > 0)
            hp_strings_add(&line->words, *words);
        else if (take_destination(line, *words, false, error) < 0) /* After `--`. */
            return -1;
    }
    if (line->hosts.count == 0 && !line->needs_ssh)
        return hp_fail(error, HP__CODE__USAGE, "no host was given; `hproxy --help` shows how to call it");
    if (line->words.count == 0 || (line->words.count == 1 && !*line->words.at[0]))
        hp_ssh_option_leave(line, "a login shell");
    return 0;
}

int hp_ssh_form_parse(struct hp_command_line *line, char **argv, struct hp_error *error)
{
    struct hp_option_reader reader = { 0 };

    line->wants_help = hp_option_stands_alone(argv, "-h");
    if (line->wants_help)
        return 0;
    add_options(&reader);
    hp_option_reader_start(&reader, argv);
    char **rest = take_options(line, &reader, strcmp(basename(argv[0]), "hproxy") == 0, error);
    hp_option_reader_free(&reader);
    if (!rest)
        return -1;
    if (line->subcommand)
        return (int)(rest - argv);
    return line->wants_help || line->wants_version ? 0 : take_command(line, rest, error);
}
