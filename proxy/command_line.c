#include "proxy/command_line.h"

#include <stdlib.h>
#include <string.h>

#include "proxy/fatal.h"
#include "proxy/hosts/hosts.h"
#include "proxy/run_options.h"
#include "proxy/scheduler_form.h"
#include "proxy/ssh_options.h"

static const char *const subcommands[] = {
    [HP_COPY] = "copy",   [HP_RUN] = "run",       [HP_UP] = "up",         [HP_DOWN] = "down",
    [HP_HOSTS] = "hosts", [HP_STATUS] = "status", [HP_CONFIG] = "config",
};

static bool take_switch(struct hp_command_line *line, const char *word)
{
    bool reports = line->action == HP_STATUS || line->action == HP_CONFIG;

    if (strcmp(word, "--help") == 0)
        line->action = HP_HELP;
    else if (strcmp(word, "--version") == 0)
        line->action = HP_SHOW_VERSION;
    else if (strcmp(word, "--json") == 0 && reports)
        line->json = true;
    else if (line->action == HP_HOSTS && hp_hosts_form_choose(&line->hosts_form, word))
        return true;
    else if (strcmp(word, "--force") == 0 && line->action == HP_DOWN)
        line->force = true;
    else if (strcmp(word, "--verbose") == 0)
        hp_config_choose(&line->config, "verbose", "1", word);
    else /* Slurm tells Hydra to pass this to whatever starts its proxies. */
        return strcmp(word, "--external-launcher") == 0;
    return true;
}

/* Returns how many words it took. */
static size_t take_long_option(struct hp_command_line *line, char **words)
{
    const char *name = words[0] + 2, *equals = strchr(name, '=');
    const struct hp_setting *setting = hp_setting_find(name, strcspn(name, "="));
    size_t taken = line->action == HP_RUN ? hp_run_options_take(line, words) : 0;

    if (taken > 0)
        return taken;
    if (take_switch(line, words[0]))
        return 1;
    if (!setting)
        hp_fatal("there is no option %s; `hproxy --help` lists them", words[0]);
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

static void take_hosts(struct hp_command_line *line, const char *text)
{
    struct hp_hosts hosts = { 0 };
    struct hp_error error = { 0 };

    if (line->action == HP_HOSTS) {
        line->hosts_to_show = text;
        return;
    }
    if (hp_hosts_read(&hosts, text, &error) < 0)
        hp_fatal("%s", error.why);
    hp_hosts_merge(&hosts);
    line->hosts = hosts.names;
    free(hosts.slots);
}

static enum hp_action subcommand_of(const char *word)
{
    for (size_t i = 0; i < HP_COUNT(subcommands); i++)
        if (subcommands[i] && strcmp(word, subcommands[i]) == 0)
            return (enum hp_action)i;
    return HP_SSH_FORM;
}

/* As in OpenSSH, options may follow the host too, up to the command's first word or --. */
static char **take_options_and_hosts(struct hp_command_line *line, char **words, bool has_subcommands)
{
    bool options_ended = false;

    while (*words && line->action < HP_HELP) {
        const char *word = *words;
        bool is_option = !options_ended && word[0] == '-' && word[1];
        size_t taken = 1;
        if (is_option && word[1] == '-' && word[2]) {
            words += take_long_option(line, words);
            continue;
        }
        if (is_option && word[1] == '-')
            options_ended = true;
        else if (is_option)
            taken = hp_ssh_options_take(line, words);
        else if (line->hosts.count > 0 || line->hosts_to_show || line->action >= HP_STATUS)
            break;
        else if (has_subcommands && !options_ended && line->action == HP_SSH_FORM &&
                 subcommand_of(word) != HP_SSH_FORM)
            line->action = subcommand_of(word);
        else if (line->action == HP_SSH_FORM)
            take_destination(line, word);
        else
            take_hosts(line, word);
        hp_strings_add_all(&line->for_ssh, words, taken);
        words += taken;
    }
    return words;
}

static void check_subcommand(const struct hp_command_line *line)
{
    const char *name = subcommands[line->action];

    if (line->needs_ssh)
        hp_fatal("%s cannot be used with `hproxy %s`; `hproxy --help` lists the options", line->needs_ssh,
                 name);
    if ((line->action == HP_RUN || line->action == HP_UP) && line->hosts.count == 0)
        hp_fatal("`hproxy %s` needs a list of hosts", name);
    if (line->action == HP_COPY && line->words.count < 2)
        hp_fatal("`hproxy copy` needs hosts, one source or more, and a destination");
    if (line->action == HP_HOSTS && !line->hosts_to_show)
        hp_fatal("`hproxy hosts` needs a list of hosts, @FILE or @job");
    if (line->action == HP_RUN && line->words.count == 0)
        hp_fatal("`hproxy run` needs a command after the hosts");
    hp_run_options_check(line);
    if (line->action > HP_RUN && line->words.count > 0)
        hp_fatal("`hproxy %s` does not take \"%s\"; hosts are separated by commas", name, line->words.at[0]);
}

void hp_command_line_parse(struct hp_command_line *line, char **argv)
{
    if (hp_scheduler_form_take(line, argv + 1)) {
        hp_config_complete(&line->config);
        return;
    }
    char **words = take_options_and_hosts(line, argv + 1, strcmp(basename(argv[0]), "hproxy") == 0);
    if (line->action >= HP_HELP)
        return;
    for (; *words; words++) {
        hp_strings_add(&line->words, *words);
        hp_strings_add(&line->for_ssh, *words);
    }
    if (line->action != HP_SSH_FORM)
        check_subcommand(line);
    else if (!line->needs_ssh && line->hosts.count == 0)
        hp_fatal("no host was given; `hproxy --help` shows how to call it");
    else if (!line->needs_ssh && (line->words.count == 0 || (line->words.count == 1 && !*line->words.at[0])))
        line->needs_ssh = "a login shell";
    hp_config_complete(&line->config);
}
