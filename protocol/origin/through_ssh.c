/* How the system's ssh is made to carry out a request, on a host that has no agent. */
#include <stdlib.h>

#include "protocol/base/text.h"
#include "protocol/origin/private.h"
#include "protocol/ssh_symptoms.h"

/* Other users can read a command line, so the values of variables come as a line on stdin. */
#define READ_VARIABLES                                                                                      \
    "IFS= read -r hproxy_line && hproxy_newline=$(printf '\\n.') && hproxy_newline=${hproxy_newline%.} && " \
    "eval \"$hproxy_line\" && exec \"$@\""

static void add_quoted(struct hp_buffer *line, char *const *words, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        hp_buffer_add_text(line, " ");
        hp_quote(line, words[i]);
    }
}

char *hp_through_ssh_first_input(const Hp__Request *request)
{
    struct hp_buffer line = { 0 };

    for (size_t i = 0; i < request->n_overrides; i++) {
        hp_buffer_add_text(&line, i == 0 ? "export '" : " '");
        for (const char *at = request->overrides[i]; *at; at++) {
            if (*at == '\n' || *at == '\'')
                hp_buffer_add_text(&line, *at == '\n' ? "'\"$hproxy_newline\"'" : "'\\''");
            else
                hp_buffer_add(&line, at, 1);
        }
        hp_buffer_add_text(&line, i + 1 < request->n_overrides ? "'" : "'\n");
    }
    return hp_buffer_text(&line);
}

/* The request as a line for the login shell. */
static char *as_shell_line(const Hp__Request *request)
{
    struct hp_buffer line = { 0 };

    if (!*request->remote_directory && request->n_overrides == 0 && request->n_argv == 0)
        return hp_strdup(request->command);
    if (*request->remote_directory) {
        hp_buffer_add_text(&line, "cd");
        add_quoted(&line, &request->remote_directory, 1);
        hp_buffer_add_text(&line, " && ");
    }
    hp_buffer_add_text(&line, "exec");
    if (request->n_overrides > 0)
        add_quoted(&line, (char *[]){ "/bin/sh", "-c", READ_VARIABLES, "sh" }, 4);
    if (request->n_argv > 0) {
        /* This runs any name as a program. env would take a=b for a variable, and exec -a for an option. */
        hp_buffer_add_text(&line, " nice -n 0 --");
        add_quoted(&line, request->argv, request->n_argv);
    } else {
        hp_buffer_add_text(&line, " \"$SHELL\" -c");
        add_quoted(&line, &request->command, 1);
    }
    return hp_buffer_text(&line);
}

/* ssh heeds only its first SetEnv, so one holds them all. */
static char *as_set_env_option(const Hp__Request *request)
{
    struct hp_buffer option = { 0 };

    hp_buffer_add_text(&option, "-oSetEnv");
    for (size_t i = 0; i < request->n_set_env; i++) {
        hp_buffer_add_text(&option, " \"");
        for (const char *at = request->set_env[i]; *at; at++) {
            hp_buffer_add(&option, "\\", *at == '"' || *at == '\\');
            hp_buffer_add(&option, at, 1);
        }
        hp_buffer_add_text(&option, "\"");
    }
    return hp_buffer_text(&option);
}

static void add_time_limits(struct hp_strings *argv, const Hp__Request *request)
{
    const char *setting = hp_variable(request->settings, request->n_settings, "connect-timeout");
    const Hp__Keepalive *keepalive = request->keepalive;

    if (setting)
        hp_strings_take(
            argv, hp_format("-oConnectTimeout=%.0f", HP_MAX(hp_seconds(hp_duration_parse(setting)), 1)));
    if (keepalive && keepalive->interval >= 0)
        hp_strings_take(argv, hp_format("-oServerAliveInterval=%.0f", hp_seconds(keepalive->interval)));
    if (keepalive && keepalive->count_max >= 0)
        hp_strings_take(argv, hp_format("-oServerAliveCountMax=%d", keepalive->count_max));
}

struct hp_strings hp_through_ssh_arguments(const Hp__Request *request, const char *host)
{
    struct hp_strings argv = { 0 };

    hp_strings_add(&argv, request->ssh_path);
    hp_strings_split(&argv, "-oBatchMode=yes " HP_SSH_COMMAND_ONLY, " ");
    add_time_limits(&argv, request);
    hp_strings_add_all(&argv, request->ssh_options, request->n_ssh_options);
    for (size_t i = 0; i < request->n_send_env; i++)
        hp_strings_take(&argv, hp_format("-oSendEnv=%s", request->send_env[i]));
    if (request->n_set_env > 0)
        hp_strings_take(&argv, as_set_env_option(request));
    hp_strings_add(&argv, "--");
    hp_strings_add(&argv, host);
    hp_strings_take(&argv, as_shell_line(request));
    return argv;
}
