#include "proxy/run_options.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "proxy/fatal.h"

static void take_output_dir(struct hp_command_line *line, const char *value)
{
    line->output_dir = value;
}

static void take_window(struct hp_command_line *line, const char *value)
{
    size_t digits = strspn(value, "0123456789");

    line->window = digits <= 7 && !value[digits] ? (uint32_t)strtoul(value, NULL, 10) : 0;
    if (line->window == 0)
        hp_fatal("--window is \"%s\", but must be a number of hosts above zero", value);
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

static void take_cwd(struct hp_command_line *line, const char *value)
{
    char *here = *value == '/' ? NULL : getcwd(NULL, 0);

    if (*value != '/' && !here)
        hp_fatal("--cwd %s is relative, and the current directory cannot be read: %s", value,
                 strerror(errno));
    free(line->cwd);
    line->cwd = here ? hp_format("%s/%s", here, value) : hp_strdup(value);
    free(here);
}

size_t hp_run_options_take(struct hp_command_line *line, char **words)
{
    const struct {
        const char *name;
        bool *is_on;
        void (*take)(struct hp_command_line *line, const char *value);
    } options[] = {
        { "--gather", &line->gather, NULL },
        { "--json", &line->json, NULL },
        { "--stdin", &line->broadcast_stdin, NULL },
        { "--fail-fast", &line->fail_fast, NULL },
        { "--exec", &line->exec, NULL },
        { "--output-dir", NULL, take_output_dir },
        { "--window", NULL, take_window },
        { "--env", NULL, take_env },
        { "--cwd", NULL, take_cwd },
    };

    for (size_t i = 0; i < HP_COUNT(options); i++) {
        const char *rest = hp_after(words[0], options[i].name);
        if (!rest || (*rest && (*rest != '=' || !options[i].take)))
            continue;
        if (!options[i].take) {
            *options[i].is_on = true;
            return 1;
        }
        const char *value = *rest ? rest + 1 : words[1];
        if (!value || !*value)
            hp_fatal("%s needs a value", options[i].name);
        options[i].take(line, value);
        return *rest ? 1 : 2;
    }
    return 0;
}

void hp_run_options_check(const struct hp_command_line *line)
{
    if (line->gather && (line->json || line->output_dir))
        hp_fatal("-b prints the output itself, so it cannot go with %s",
                 line->json ? "--json" : "--output-dir");
    if (line->broadcast_stdin && line->no_stdin)
        hp_fatal("--stdin and -n contradict each other");
}
