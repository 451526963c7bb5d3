#include "proxy/config.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "proxy/fatal.h"
#include "proxy/text_file.h"
#include "system/job.h"

static struct hp_choice *choice_of(struct hp_config *config, const struct hp_setting *setting)
{
    return &config->choices[setting - hp_setting_table];
}

static int check(const struct hp_setting *setting, const char *value, const char *source,
                 struct hp_error *error)
{
    struct hp_error cause = { 0 };

    if (hp_settings_set(&(struct hp_settings){ 0 }, setting, value, &cause) < 0)
        return hp_fail(error, HP__CODE__USAGE, "%s: %s", source, cause.why);
    return 0;
}

static void set(struct hp_choice *choice, const char *value, const char *source, bool from_file)
{
    free(choice->value);
    free(choice->source);
    *choice = (struct hp_choice){ hp_strdup(value), hp_strdup(source), from_file };
}

int hp_config_offer(struct hp_config *config, const char *name, const char *value, const char *source,
                    struct hp_error *error)
{
    const struct hp_setting *setting = hp_setting_find(name, strlen(name));

    if (check(setting, value, source, error) < 0)
        return -1;
    if (!choice_of(config, setting)->value)
        set(choice_of(config, setting), value, source, false);
    return 0;
}

void hp_config_choose(struct hp_config *config, const char *name, const char *value, const char *source)
{
    struct hp_error error = { 0 };

    if (hp_config_offer(config, name, value, source, &error) < 0)
        hp_fatal("%s", error.why);
}

/* The value after a name: past the = or spaces, without quotes or a comment. */
static char *value_in(char *rest)
{
    rest += strspn(rest, " \t");
    rest = hp_trim(rest + (*rest == '='));
    char *quote = *rest == '"' || *rest == '\'' ? strchr(rest + 1, *rest) : NULL;
    char *after = quote ? quote + 1 + strspn(quote + 1, " \t") : NULL;
    if (quote && (!*after || *after == '#')) {
        *quote = '\0';
        return rest + 1;
    }
    for (char *at = rest; *at; at++)
        if (*at == '#' && (at == rest || isspace((unsigned char)at[-1])))
            at[0] = at[1] = '\0';
    return hp_trim(rest);
}

static int parse_line(struct hp_config *config, char *line, const char *path, size_t number,
                      struct hp_error *error)
{
    size_t length = strcspn(line, "= \t");
    const struct hp_setting *setting = hp_setting_find(line, length);

    if (!setting)
        return hp_fail(error, HP__CODE__USAGE,
                       "%s:%zu: there is no setting \"%.*s\"; `hproxy --help` lists them", path, number,
                       (int)length, line);
    struct hp_choice *choice = choice_of(config, setting);
    char *value = value_in(line + length), *source = hp_format("%s:%zu", path, number);
    if (check(setting, value, source, error) == 0 && (!choice->value || hp_after(choice->source, path)))
        set(choice, value, source, true);
    free(source);
    return error->code == HP__CODE__NONE ? 0 : -1;
}

/* A file's later lines win. */
static void read_file(struct hp_config *config, const char *path)
{
    struct hp_text_file file = { 0 };
    struct hp_error error = { 0 };

    if (access(path, F_OK) < 0)
        return;
    int result = hp_text_file_open(&file, path, &error);
    for (char *line; result == 0 && (line = hp_text_file_line(&file));)
        if (*line && *line != '#' && *line != ';')
            result = parse_line(config, line, path, file.number, &error);
    hp_text_file_close(&file);
    if (result < 0)
        hp_fatal("%s", error.why);
}

static void read_variables(struct hp_config *config)
{
    for (char **variable = environ; *variable; variable++) {
        const char *name = hp_after(*variable, "HPROXY_"), *equals = strchr(*variable, '=');
        const struct hp_setting *setting =
            name && equals ? hp_setting_find(name, (size_t)(equals - name)) : NULL;
        if (!setting || !equals[1])
            continue;
        char *source = hp_strndup(*variable, (size_t)(equals - *variable));
        hp_config_choose(config, setting->name, equals + 1, source);
        free(source);
    }
}

/* Like a file's value, an assumed one is not exported: a nested call works it out again. */
static void assume(struct hp_config *config, const char *name, const char *value, const char *source)
{
    struct hp_choice *choice = choice_of(config, hp_setting_find(name, strlen(name)));

    if (!choice->value)
        set(choice, value, source, true);
}

/* The scheduler's word beats HPROXY_JOB, which a job inherits from the command that submitted it. */
static void read_job(struct hp_config *config)
{
    char *job = hp_job_of_this_process();

    if (job)
        hp_config_choose(config, "job", job, "the scheduler");
    free(job);
}

static void assume_defaults_of_job(struct hp_config *config)
{
    const char *slurm_job = getenv("SLURM_JOB_ID");

    if (slurm_job && *slurm_job)
        assume(config, "bootstrap", "slurm", "the scheduler");
}

void hp_config_be_verbose(struct hp_config *config, const char *source)
{
    const struct hp_setting *setting = hp_setting_find("verbose", strlen("verbose"));

    assume(config, setting->name, "1", source);
    hp_settings_set(&config->settings, setting, choice_of(config, setting)->value, &(struct hp_error){ 0 });
}

void hp_config_complete(struct hp_config *config)
{
    struct hp_error error = { 0 };
    const char *home = getenv("HOME");
    char *users = hp_format("%s/.config/hproxy/config", home ? home : "");

    read_job(config);
    read_variables(config);
    read_file(config, users);
    read_file(config, "/etc/hproxy.conf");
    free(users);
    assume_defaults_of_job(config);
    hp_settings_parse(&config->settings, NULL, 0, &error);
    for (size_t i = 0; i < hp_setting_count; i++)
        if (config->choices[i].value)
            hp_settings_set(&config->settings, &hp_setting_table[i], config->choices[i].value, &error);
    if (*config->settings.log_file)
        hp_config_be_verbose(config, "log-file");
    if (config->settings.bootstrap == HP_BOOTSTRAP_COMMAND && !*config->settings.bootstrap_command)
        hp_fatal("bootstrap is command, but bootstrap-command is empty; set it to an ssh-like program");
}

struct hp_strings hp_config_assignments(const struct hp_config *config)
{
    struct hp_strings assignments = { 0 };

    for (size_t i = 0; i < hp_setting_count; i++)
        if (config->choices[i].value && strcmp(config->choices[i].value, hp_setting_table[i].fallback) != 0)
            hp_strings_take(&assignments,
                            hp_format("%s=%s", hp_setting_table[i].name, config->choices[i].value));
    return assignments;
}

void hp_config_export(const struct hp_config *config, struct hp_strings *variables)
{
    for (size_t i = 0; i < hp_setting_count; i++) {
        const struct hp_choice *choice = &config->choices[i];
        if (!choice->value || choice->from_file || (hp_setting_table[i].flags & HP_SETTING_ONE_CALL))
            continue;
        char *variable = hp_format("HPROXY_%s=%s", hp_setting_table[i].name, choice->value);
        for (char *at = variable; *at != '='; at++)
            *at = (char)(*at == '-' ? '_' : toupper(*at));
        hp_strings_take(variables, variable);
    }
}
