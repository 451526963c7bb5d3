#include "proxy/scheduler_form.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "proxy/fatal.h"
#include "proxy/hosts/hosts.h"
#include "proxy/launcher.h"
#include "system/job.h"

/* Each adds the hosts that the words before the proxy name. */
typedef int form_reader(struct hp_command_line *line, const struct hp_strings *options,
                        struct hp_error *error);

static const char *value_of(const struct hp_strings *words, const char *option)
{
    for (size_t i = 1; i < words->count; i++)
        if (strcmp(words->at[i - 1], option) == 0)
            return words->at[i];
    return NULL;
}

static int read_number(const struct hp_strings *options, const char *option, size_t *number,
                       struct hp_error *error)
{
    const char *text = value_of(options, option);

    if (!text || !hp_is_number(text))
        return hp_fail(error, HP__CODE__USAGE, "they lack %s and a number", option);
    *number = strtoul(text, NULL, 10);
    return 0;
}

static int read_srun(struct hp_command_line *line, const struct hp_strings *options, struct hp_error *error)
{
    const char *list = value_of(options, "--nodelist");
    struct hp_hosts hosts = { 0 };
    size_t count = 0;

    if (read_number(options, "-N", &count, error) < 0 ||
        (list ? hp_hosts_expand(&hosts, list, error) : hp_hosts_read_job(&hosts, error)) < 0)
        return -1;
    if (count == 0 || count > hosts.names.count)
        hp_fail(error, HP__CODE__USAGE, "they ask for %zu of %zu hosts", count, hosts.names.count);
    else
        hp_strings_add_all(&line->hosts, hosts.names.at, count);
    line->index_variable = "SLURM_NODEID";
    hp_hosts_free(&hosts);
    return line->hosts.count > 0 ? 0 : -1;
}

static int read_pbsdsh(struct hp_command_line *line, const struct hp_strings *options, struct hp_error *error)
{
    struct hp_hosts hosts = { 0 };
    size_t wanted = 0, slots = 0;

    if (read_number(options, "-n", &wanted, error) < 0 || hp_hosts_read_job(&hosts, error) < 0)
        return -1;
    for (size_t i = 0; i < hosts.names.count && line->hosts.count == 0; i++) {
        slots += hosts.slots[i];
        if (wanted < slots)
            hp_strings_add(&line->hosts, hosts.names.at[i]);
    }
    hp_hosts_free(&hosts);
    if (line->hosts.count == 0)
        return hp_fail(error, HP__CODE__USAGE, "they ask for slot %zu, and the job has %zu", wanted, slots);
    return 0;
}

static int read_last_word(struct hp_command_line *line, const struct hp_strings *options,
                          struct hp_error *error)
{
    char *host = options->at[options->count - 1];

    if (!*host || *host == '-')
        return hp_fail(error, HP__CODE__USAGE, "they name no host");
    hp_strings_add(&line->hosts, host);
    return 0;
}

static int read_blaunch(struct hp_command_line *line, const struct hp_strings *options,
                        struct hp_error *error)
{
    const char *list = value_of(options, "-z");
    struct hp_hosts hosts = { 0 };

    if (!list)
        return read_last_word(line, options, error);
    if (hp_hosts_expand(&hosts, list, error) < 0)
        return -1;
    hp_strings_add_all(&line->hosts, hosts.names.at, hosts.names.count);
    line->index_variable = "LSF_PM_TASKID";
    line->first_index = 1;
    hp_hosts_free(&hosts);
    return line->hosts.count > 0 ? 0 : hp_fail(error, HP__CODE__USAGE, "they name no host");
}

static const struct form {
    const char *launcher, *program;
    form_reader *read;
} forms[] = {
    { "slurm", "srun", read_srun },
    { "pbs", "pbsdsh", read_pbsdsh },
    { "lsf", "blaunch", read_blaunch },
    { "sge", "qrsh", read_last_word },
};

/* Returns the form, and where its proxy is among the words; or NULL. */
static const struct form *find_form(const struct hp_strings *words, size_t *proxy)
{
    const char *launcher = words->count > 0 && *words->at[0] == '-' ? value_of(words, "--launcher") : NULL;

    for (size_t i = 0; launcher && i < HP_COUNT(forms); i++)
        for (*proxy = 1; strcmp(launcher, forms[i].launcher) == 0 && *proxy < words->count; ++*proxy)
            if (hp_matches_any("*hydra_*_proxy,\"*hydra_*_proxy\"", words->at[*proxy]))
                return &forms[i];
    return NULL;
}

static void take_command(struct hp_command_line *line, char **words, size_t count)
{
    /* MPICH quotes the program for blaunch and qrsh, as it does for ssh. */
    size_t quotes = *words[0] == '"';

    hp_strings_take(&line->words, hp_strndup(words[0] + quotes, strlen(words[0]) - 2 * quotes));
    hp_strings_add_all(&line->words, words + 1, count - 1);
    for (char **at = environ; *at; at++)
        if (strchr(*at, '=') && !hp_job_variable_is_per_node(*at) &&
            !hp_matches_any("HPROXY_PARENT=*,HPROXY_NODE=*,HOSTNAME=*", *at))
            hp_strings_add(&line->env, *at);
    line->cwd = getcwd(NULL, 0);
    line->action = HP_RUN;
    line->exec = line->no_stdin = true;
}

bool hp_scheduler_form_take(struct hp_command_line *line, char **words)
{
    struct hp_strings all = { .at = words };
    struct hp_error error = { 0 };
    size_t proxy = 0;

    while (words[all.count])
        all.count++;
    const struct form *form = find_form(&all, &proxy);
    if (!form)
        return false;
    take_command(line, words + proxy, all.count - proxy);
    if (form->read(line, &(struct hp_strings){ .at = words, .count = proxy }, &error) < 0) {
        fprintf(stderr,
                "hproxy: cannot follow the arguments that Hydra meant for %s: %s; add -bootstrap ssh\n",
                form->program, hp_make_printable(error.why));
        hp_launcher_call_failed(&line->words, true);
        exit(HP_EXIT_FAILURE);
    }
    return true;
}
