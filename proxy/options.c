#include "proxy/options.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "proxy/fatal.h"

void hp_option_set(struct hp_command_line *line, const char *name, const char *value)
{
    hp_strings_take(&line->options, hp_format("%s=%s", name, value));
    line->json |= strcmp(name, "--json") == 0;
}

const char *hp_option(const struct hp_command_line *line, const char *name)
{
    const char *value = NULL;

    for (size_t i = line->options.count; i-- > 0 && !value;)
        value = hp_variable(&line->options.at[i], 1, name);
    return value;
}

struct hp_strings hp_option_values(const struct hp_command_line *line, const char *name)
{
    struct hp_strings values = { 0 };

    for (size_t i = 0; i < line->options.count; i++) {
        const char *value = hp_variable(&line->options.at[i], 1, name);
        if (value)
            hp_strings_add(&values, value);
    }
    return values;
}

uint32_t hp_option_count(const struct hp_command_line *line, const char *name)
{
    const char *value = hp_option(line, name);

    if (!value)
        return 0;
    uint32_t count = hp_is_number(value) && strlen(value) <= 7 ? (uint32_t)strtoul(value, NULL, 10) : 0;
    if (count == 0)
        hp_fatal("%s is \"%s\", but must be a number from 1 to 9999999", name, value);
    return count;
}

hp_time hp_option_time(const struct hp_command_line *line, const char *name, hp_time fallback)
{
    const char *value = hp_option(line, name);
    hp_time time = value ? hp_duration_parse(value) : fallback;

    if (value && time <= 0)
        hp_fatal("%s is \"%s\", but must be a time above zero, such as 2, 500ms or 1m", name, value);
    return time;
}

hp_time hp_option_interval(const struct hp_command_line *line)
{
    hp_time interval = hp_option_time(line, "--interval", 2 * HP_SECOND);

    if (interval < 100 * HP_MILLISECOND)
        hp_fatal("--interval is \"%s\", but must be at least 100ms", hp_option(line, "--interval"));
    return interval;
}

static void take_env(struct hp_command_line *line, const char *value)
{
    const char *own = getenv(value);

    if (*value == '=')
        hp_fatal("--env is \"%s\", but must be NAME or NAME=VALUE", value);
    if (!strchr(value, '=') && !own)
        hp_fatal("--env %s names a variable that is not set here; give NAME=VALUE", value);
    hp_strings_take(&line->env, strchr(value, '=') ? hp_strdup(value) : hp_format("%s=%s", value, own));
}

/* By the name that the user's shell has for it: other hosts may lack the place that a link leads to. */
static char *absolute_directory(const char *path)
{
    if (*path == '/')
        return hp_strdup(path);
    char *here = get_current_dir_name();
    if (!here)
        hp_fatal("--cwd %s is relative, and the current directory cannot be read: %s", path, strerror(errno));
    while (*path == '.' && (!path[1] || path[1] == '/'))
        path += 1 + strspn(path + 1, "/");
    char *whole = hp_format("%s%s%s", here, *path && here[1] ? "/" : "", path);
    free(here);
    return whole;
}

void hp_options_apply_env_and_cwd(struct hp_command_line *line)
{
    struct hp_strings variables = hp_option_values(line, "--env");

    for (size_t i = 0; i < variables.count; i++)
        take_env(line, variables.at[i]);
    hp_strings_free(&variables);
    if (hp_option(line, "--cwd")) {
        line->cwd = absolute_directory(hp_option(line, "--cwd"));
        hp_strings_take(&line->env, hp_format("PWD=%s", line->cwd));
    }
}
