#include "proxy/command_line.h"

#include <stdlib.h>
#include <string.h>

#include "proxy/fatal.h"
#include "proxy/hosts/hosts.h"
#include "proxy/options.h"
#include "proxy/scheduler_form.h"
#include "proxy/ssh_options.h"

static bool take_switch(struct hp_command_line *line, const char *word)
{
    if (strcmp(word, "--help") == 0)
        line->wants_help = true;
    else if (strcmp(word, "--version") == 0)
        line->wants_version = true;
    else if (strcmp(word, "--verbose") == 0)
        line->verbosity++;
    else /* Slurm tells Hydra to pass this to whatever starts its proxies. */
        return strcmp(word, "--external-launcher") == 0;
    return true;
}

/* Returns how many words it took. */
static size_t take_long_option(struct hp_command_line *line, char **words)
{
    const char *name = words[0] + 2, *equals = strchr(name, '=');
    const struct hp_setting *setting = hp_setting_find(name, strcspn(name, "="));

    if (take_switch(line, words[0]))
        return 1;
    if (!setting)
        hp_fatal("there is no option %s; `hproxy %s%s--help` lists them", words[0],
                 line->subcommand ? line->subcommand->name : "", line->subcommand ? " " : "");
    if (!equals && !words[1])
        hp_fatal("%s needs a value", words[0]);
    char *source = hp_format("--%s", setting->name);
    hp_config_choose(&line->config, setting->name, equals ? equals + 1 : words[1], source);
    free(source);
    return equals ? 1 : 2;
}

static void check_host(const char *host)
{
    bool printable = true;

    for (const char *at = host; *at; at++)
        printable &= (unsigned char)*at > ' ' && *at != 0x7f;
    if (!*host || *host == '-' || !printable || strlen(host) > 1024)
        hp_fatal("\"%.100s\" is not a host name", host);
}

static void take_destination(struct hp_command_line *line, const char *word)
{
    const char *at = hp_after(word, "ssh://") ? NULL : strrchr(word, '@');

    if (at && at > word) {
        char *user = hp_strndup(word, (size_t)(at - word));
        hp_ssh_option_user(line, user);
        free(user);
        word = at + 1;
    }
    line->has_user |= strchr(word, '@') != NULL;
    check_host(word);
    hp_strings_add(&line->hosts, word);
}

void hp_command_line_take_hosts(struct hp_command_line *line, const char *text)
{
    struct hp_hosts hosts = { 0 };
    struct hp_error error = { 0 };

    line->hosts_text = text;
    if (hp_hosts_read(&hosts, text, &error) < 0)
        hp_fatal("%s", error.why);
    hp_hosts_merge(&hosts);
    line->hosts = hosts.names;
    free(hosts.slots);
}

static bool take_subcommand(struct hp_command_line *line, const char *word)
{
    for (const struct hp_subcommand *const *at = hp_subcommands; *at && !line->subcommand; at++)
        if (strcmp(word, (*at)->name) == 0)
            line->subcommand = *at;
    return line->subcommand;
}

/* Returns false for a command's first word. */
static bool take_word(struct hp_command_line *line, const char *word, bool may_be_subcommand)
{
    const struct hp_subcommand *subcommand = line->subcommand;

    if (!subcommand && line->hosts.count == 0) {
        if (!may_be_subcommand || !take_subcommand(line, word))
            take_destination(line, word);
    } else if (subcommand && subcommand->hosts != HP_NO_HOSTS && !line->hosts_text) {
        hp_command_line_take_hosts(line, word);
    } else if (subcommand && subcommand->words == HP_SOME_WORDS) {
        hp_strings_add(&line->words, word);
    } else {
        return false;
    }
    return true;
}

/* As in OpenSSH, options may follow the host too, up to the command's first word or --. */
static char **take_options_and_hosts(struct hp_command_line *line, char **words, bool has_subcommands)
{
    bool options_ended = false;

    while (*words && !line->wants_help && !line->wants_version) {
        const char *word = *words;
        bool is_option = !options_ended && word[0] == '-' && word[1];
        size_t own = is_option ? hp_options_take(line, words) : 0, taken = 1;
        if (own > 0 || (is_option && word[1] == '-' && word[2])) {
            words += own > 0 ? own : take_long_option(line, words);
            continue;
        }
        if (is_option && word[1] == '-')
            options_ended = true;
        else if (is_option)
            taken = hp_ssh_options_take(line, words);
        else if (!take_word(line, word, has_subcommands && !options_ended))
            break;
        hp_strings_add_all(&line->for_ssh, words, taken);
        words += taken;
    }
    return words;
}

static void check_subcommand(const struct hp_command_line *line)
{
    const struct hp_subcommand *subcommand = line->subcommand;

    if (line->needs_ssh)
        hp_fatal("%s cannot be used with `hproxy %s`; `hproxy %s --help` lists the options", line->needs_ssh,
                 subcommand->name, subcommand->name);
    if (subcommand->hosts == HP_NEEDS_HOSTS && line->hosts.count == 0)
        hp_fatal("`hproxy %s` needs a list of hosts", subcommand->name);
    if (subcommand->words == HP_NO_WORDS && line->words.count > 0)
        hp_fatal("`hproxy %s` does not take \"%s\"%s", subcommand->name, line->words.at[0],
                 subcommand->hosts == HP_NO_HOSTS ? "" : "; hosts are separated by commas");
}

bool hp_runs_commands(const struct hp_command_line *line)
{
    return line->action == HP_SSH_FORM || line->action == HP_RUN || line->action == HP_TASK ||
           line->action == HP_COPY;
}

void hp_command_line_parse(struct hp_command_line *line, char **argv)
{
    line->server_alive_interval = line->server_alive_count_max = -1;
    if (hp_scheduler_form_take(line, argv + 1)) {
        hp_config_complete(&line->config);
        return;
    }
    char **words = take_options_and_hosts(line, argv + 1, strcmp(basename(argv[0]), "hproxy") == 0);
    if (line->wants_help || line->wants_version)
        return;
    if (line->verbosity > 0)
        hp_config_choose(&line->config, "verbose", (char[]){ (char)('0' + HP_MIN(line->verbosity, 3)), '\0' },
                         "-v");
    for (; *words; words++) {
        hp_strings_add(&line->words, *words);
        hp_strings_add(&line->for_ssh, *words);
    }
    if (line->subcommand)
        check_subcommand(line);
    else if (!line->needs_ssh && line->hosts.count == 0)
        hp_fatal("no host was given; `hproxy --help` shows how to call it");
    else if (!line->needs_ssh && (line->words.count == 0 || (line->words.count == 1 && !*line->words.at[0])))
        line->needs_ssh = "a login shell";
    hp_config_complete(&line->config);
}
