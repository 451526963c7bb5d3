#include "agent/bootstrap/ssh_config.h"

#include <errno.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "protocol/frame.h"
#include "protocol/ssh_symptoms.h"
#include "system/os.h"
#include "system/spawn.h"

/* Returns ssh's wait status, or -1 with errno set. */
static int run_ssh(struct hp_ssh_config *config, char *const *argv, char *const *environment)
{
    static const int fds[] = { HP_FD_NULL, HP_FD_CAPTURED, HP_FD_CAPTURED, HP_FD_NULL };
    struct hp_buffer output = { 0 };
    int status = hp_capture(argv, environment, fds, &output);

    hp_strings_free(&config->lines);
    hp_strings_split(&config->lines, hp_buffer_text(&output), "\r\n");
    hp_buffer_free(&output);
    return status;
}

/* A library path, such as conda's, may hold a libcrypto that ssh cannot load. Returns whether it works
 * without that. */
static bool run_ssh_without_library_path(struct hp_ssh_config *config, char *const *argv,
                                         char *const *environment)
{
    struct hp_strings rest = { 0 };
    struct hp_ssh_config second = { 0 };
    size_t count = 0;

    for (; environment[count]; count++)
        if (!hp_after(environment[count], "LD_LIBRARY_PATH="))
            hp_strings_add(&rest, environment[count]);
    bool works = rest.count < count && run_ssh(&second, argv, rest.at) == 0;
    hp_strings_free(works ? &config->lines : &second.lines);
    if (works)
        *config = second;
    hp_strings_free(&rest);
    return works;
}

/* `Match sessiontype` asks whether there is a command, and `RemoteCommand` allows none. Frees `argv`. */
static int ask_ssh(struct hp_ssh_config *config, struct hp_strings argv, char *const *environment)
{
    struct hp_strings with_command = { 0 };

    hp_strings_add_all(&with_command, argv.at, argv.count);
    hp_strings_add(&with_command, "true");
    int status = run_ssh(config, with_command.at, environment);
    if (status > 0 && hp_strings_contain(&config->lines, "Cannot execute command-line and remote command."))
        status = run_ssh(config, argv.at, environment);
    if (status > 0 && run_ssh_without_library_path(config, with_command.at, environment)) {
        config->shuns_library_path = true;
        status = 0;
    }
    hp_strings_free(&with_command);
    hp_strings_free(&argv);
    return status;
}

int hp_ssh_config_read(struct hp_ssh_config *config, const char *ssh, const Hp__Login *order,
                       struct hp_error *error)
{
    struct hp_strings argv = { 0 };

    *config = (struct hp_ssh_config){ 0 };
    hp_ssh_add_question(&argv, ssh, order->ssh_options, order->n_ssh_options, order->host);
    int status = ask_ssh(config, argv, environ);
    if (status < 0)
        return hp_fail(error, HP__CODE__LOCAL, "cannot run %s: %s", ssh, strerror(errno));
    if (status != 0 || !*hp_ssh_value(config, "hostname"))
        return hp_fail(error, HP__CODE__LOCAL, "ssh -G fails: %s",
                       config->lines.count > 0 ? config->lines.at[0] : "");
    if (config->shuns_library_path)
        unsetenv("LD_LIBRARY_PATH");
    return 0;
}

void hp_ssh_config_ask(struct hp_ssh_config *config, struct hp_strings question)
{
    *config = (struct hp_ssh_config){ 0 };
    run_ssh(config, question.at, environ);
    hp_strings_free(&question);
}

/* The checker's threads share their directory, so a shell enters the caller's. */
void hp_ssh_config_read_for(struct hp_ssh_config *config, const Hp__Check *check)
{
    struct hp_strings argv = { 0 }, environment = { 0 };

    *config = (struct hp_ssh_config){ 0 };
    hp_strings_add_all(
        &argv, (char *[]){ "/bin/sh", "-c", "cd \"$0\" 2>/dev/null; exec \"$@\"", check->directory }, 4);
    hp_strings_add_all(&argv, check->ask_ssh, check->n_ask_ssh);
    hp_strings_take(&environment, hp_format("HPROXY_SSH=%s", check->ask_ssh[0]));
    for (size_t i = 0; i < check->n_environment; i++)
        if (!hp_after(check->environment[i], "HPROXY_SSH="))
            hp_strings_add(&environment, check->environment[i]);
    ask_ssh(config, argv, environment.at);
    hp_strings_free(&environment);
}

static const char *value_in(const char *line, const char *keyword)
{
    const char *rest = hp_after(line, keyword);

    return rest && *rest == ' ' ? rest + 1 : NULL;
}

const char *hp_ssh_value(const struct hp_ssh_config *config, const char *keyword)
{
    for (size_t i = 0; i < config->lines.count; i++)
        if (value_in(config->lines.at[i], keyword))
            return value_in(config->lines.at[i], keyword);
    return "";
}

struct hp_strings hp_ssh_values(const struct hp_ssh_config *config, const char *keyword)
{
    struct hp_strings values = { 0 };

    for (size_t i = 0; i < config->lines.count; i++)
        if (value_in(config->lines.at[i], keyword))
            hp_strings_add(&values, value_in(config->lines.at[i], keyword));
    return values;
}

bool hp_ssh_is(const struct hp_ssh_config *config, const char *keyword, const char *value)
{
    return strcmp(hp_ssh_value(config, keyword), value) == 0;
}

bool hp_ssh_is_on(const struct hp_ssh_config *config, const char *keyword)
{
    const char *value = hp_ssh_value(config, keyword);

    return *value && !hp_matches_any("no,false,none,default", value);
}

bool hp_ssh_uses_proxy(const struct hp_ssh_config *config)
{
    return hp_ssh_is_on(config, "proxyjump") || hp_ssh_is_on(config, "proxycommand");
}

bool hp_ssh_proxy_is_sssds(const struct hp_ssh_config *config)
{
    return strstr(hp_ssh_value(config, "proxycommand"), HP_SSSD_PROXY " -p %p %h");
}

bool hp_ssh_has_master(const struct hp_ssh_config *config)
{
    return hp_ssh_is_on(config, "controlpath") &&
           access(hp_ssh_path(hp_ssh_value(config, "controlpath")), F_OK) == 0;
}

Hp__Profile hp_ssh_profile(const struct hp_ssh_config *config)
{
    static const struct {
        const char *keyword;
        Hp__Extra extra;
    } extras[] = {
        { "forwardagent", HP__EXTRA__EXTRA_AGENT },
        { "forwardx11", HP__EXTRA__EXTRA_X11 },
        { "localforward", HP__EXTRA__EXTRA_PORTS },
        { "remoteforward", HP__EXTRA__EXTRA_PORTS },
        { "dynamicforward", HP__EXTRA__EXTRA_PORTS },
        { "tunnel", HP__EXTRA__EXTRA_PORTS },
        { "remotecommand", HP__EXTRA__EXTRA_REMOTE_COMMAND },
        { "sessiontype", HP__EXTRA__EXTRA_SESSION_TYPE },
        { "stdinnull", HP__EXTRA__EXTRA_SESSION_TYPE },
        { "forkafterauthentication", HP__EXTRA__EXTRA_SESSION_TYPE },
    };
    struct hp_strings send_env = hp_ssh_values(config, "sendenv"), set_env = hp_ssh_values(config, "setenv");
    Hp__Keepalive keepalive = HP__KEEPALIVE__INIT;
    Hp__Profile profile = HP__PROFILE__INIT;

    profile.connect_timeout = strtol(hp_ssh_value(config, "connecttimeout"), NULL, 10) * HP_SECOND;
    keepalive.interval = strtol(hp_ssh_value(config, "serveraliveinterval"), NULL, 10) * HP_SECOND;
    keepalive.count_max = (int32_t)strtol(hp_ssh_value(config, "serveralivecountmax"), NULL, 10);
    profile.keepalive = hp_message_copy(&keepalive);
    profile.send_env = send_env.at;
    profile.n_send_env = send_env.count;
    profile.set_env = set_env.at;
    profile.n_set_env = set_env.count;
    for (size_t i = 0; i < HP_COUNT(extras); i++)
        if (hp_ssh_is_on(config, extras[i].keyword))
            profile.extras |= extras[i].extra;
    if ((profile.extras & HP__EXTRA__EXTRA_AGENT) && (strchr(hp_ssh_value(config, "forwardagent"), '/') ||
                                                      strchr(hp_ssh_value(config, "identityagent"), '/')))
        profile.extras |= HP__EXTRA__EXTRA_NAMED_AGENT;
    if (hp_ssh_is_on(config, "localcommand") && hp_ssh_is_on(config, "permitlocalcommand"))
        profile.extras |= HP__EXTRA__EXTRA_LOCAL_COMMAND;
    if (hp_ssh_is(config, "requesttty", "true"))
        profile.extras |= HP__EXTRA__EXTRA_TTY;
    if (hp_ssh_is(config, "requesttty", "force"))
        profile.extras |= HP__EXTRA__EXTRA_FORCED_TTY;
    return profile;
}

char *hp_ssh_path(const char *path)
{
    static const struct passwd *account;

    if (hp_after(path, "~/") && (account || (account = getpwuid(geteuid()))))
        return hp_format("%s%s", account->pw_dir, path + 1);
    return hp_strdup(path);
}

static const char *expand_token(const struct hp_ssh_config *config, char letter)
{
    const struct passwd *account = strchr("du", letter) ? getpwuid(geteuid()) : NULL;
    const char *keyword = letter == 'h'   ? "hostname"
                          : letter == 'n' ? "host"
                          : letter == 'r' ? "user"
                          : letter == 'p' ? "port"
                                          : NULL;

    if (account)
        return letter == 'd' ? account->pw_dir : account->pw_name;
    return keyword ? hp_ssh_value(config, keyword) : letter == '%' ? "%" : "";
}

char *hp_ssh_expand_path(const struct hp_ssh_config *config, const char *written)
{
    char *path = hp_ssh_path(written);
    struct hp_buffer expanded = { 0 };

    for (const char *at = path; *at; at++) {
        if (*at == '%' && at[1]) {
            hp_buffer_add_text(&expanded, expand_token(config, *++at));
        } else if (hp_after(at, "${") && strchr(at, '}')) {
            char *name = hp_strndup(at + 2, strcspn(at + 2, "}"));
            const char *value = getenv(name);
            hp_buffer_add_text(&expanded, value ? value : "");
            free(name);
            at = strchr(at, '}');
        } else {
            hp_buffer_add(&expanded, at, 1);
        }
    }
    free(path);
    return hp_buffer_text(&expanded);
}

char *hp_ssh_agent_path(const struct hp_ssh_config *config)
{
    const char *socket = hp_ssh_value(config, "identityagent");

    if (!*socket || strcmp(socket, "SSH_AUTH_SOCK") == 0)
        socket = "$SSH_AUTH_SOCK";
    if (*socket == '$' && socket[1] != '{')
        socket = getenv(socket + 1);
    return socket && strcmp(socket, "none") != 0 ? hp_ssh_path(socket) : hp_strdup("");
}
