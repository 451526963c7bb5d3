#include "proxy/ssh_options.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#define YES "yes,true"
#define NO "no,false"

enum {
    ANY_AGENT = HP__EXTRA__EXTRA_AGENT | HP__EXTRA__EXTRA_NAMED_AGENT,
    ANY_TTY = HP__EXTRA__EXTRA_TTY | HP__EXTRA__EXTRA_FORCED_TTY,
    LONGEST_CONNECT_TIMEOUT = 365 * 86400, /* ssh takes longer times than a setting does. */
};

const struct hp_option hp_shared_ssh_options[] = {
    { .name = "-l", .value = "USER", .help = "log in as that user" },
    { .name = "-p", .value = "PORT", .help = "log in at that port" },
    { .name = "-i", .value = "FILE", .help = "log in with that key" },
    { .name = "-J", .value = "HOST", .help = "log in through that jump host" },
    { .name = "-F", .value = "FILE", .help = "read ssh's configuration from that file" },
    { .name = "-o", .value = "KEYWORD=VALUE", .help = "a line of ssh's configuration" },
    { .name = "-4" },
    { .name = "-6" },
    { .name = "-C" },
    { .name = "-q" },
    { 0 },
};

bool hp_ssh_option_is_shared(const struct hp_option *option, const struct hp_subcommand *subcommand)
{
    if (subcommand->ssh_letters)
        return strchr(subcommand->ssh_letters, option->name[1]);
    return subcommand->hosts != HP_NO_HOSTS;
}

void hp_ssh_option_leave(struct hp_command_line *line, const char *reason)
{
    if (!line->needs_ssh)
        line->needs_ssh = hp_strdup(reason);
}

static void pass_to_login(struct hp_command_line *line, char letter, const char *value)
{
    hp_strings_add(&line->ssh_options, (char[]){ '-', letter, '\0' });
    if (!value)
        return;
    hp_strings_add(&line->ssh_options, value);
    if (strstr(value, "/dev/fd/") || strstr(value, "/proc/self/") || strstr(value, "/dev/stdin"))
        hp_ssh_option_leave(line, value); /* The agent does not have our descriptors. */
}

/* Of several values for one keyword, ssh keeps the first. */
static bool is_first(struct hp_command_line *line, const char *keyword)
{
    if (hp_strings_contain(&line->ssh_keywords, keyword))
        return false;
    hp_strings_add(&line->ssh_keywords, keyword);
    return true;
}

/* "" if there are several, which no keyword that takes one value accepts. */
static const char *only_value(const struct hp_ssh_directive *directive)
{
    return directive->words.count == 1 ? directive->words.at[0] : "";
}

static bool is_one_of(const struct hp_ssh_directive *directive, const char *values)
{
    return hp_matches_any(values, only_value(directive));
}

/* For a keyword that can turn on what only ssh does. */
static bool take_extra(struct hp_command_line *line, uint32_t extras, bool is_off, bool is_on)
{
    if (is_off)
        line->declined |= extras;
    return (is_off || is_on) && (line->declined & extras);
}

/* Each of these returns false if the directive must be left to ssh. */

static bool take_forward_agent(struct hp_command_line *line, const struct hp_ssh_directive *directive)
{
    return take_extra(line, ANY_AGENT, is_one_of(directive, NO), is_one_of(directive, YES));
}

static bool take_forward_x11(struct hp_command_line *line, const struct hp_ssh_directive *directive)
{
    return take_extra(line, HP__EXTRA__EXTRA_X11, is_one_of(directive, NO), is_one_of(directive, YES));
}

static bool take_local_command(struct hp_command_line *line, const struct hp_ssh_directive *directive)
{
    return take_extra(line, HP__EXTRA__EXTRA_LOCAL_COMMAND, is_one_of(directive, NO),
                      is_one_of(directive, YES));
}

static bool take_request_tty(struct hp_command_line *line, const struct hp_ssh_directive *directive)
{
    return take_extra(line, ANY_TTY, is_one_of(directive, NO ",auto"), is_one_of(directive, YES ",force"));
}

static bool take_remote_command(struct hp_command_line *line, const struct hp_ssh_directive *directive)
{
    return take_extra(line, HP__EXTRA__EXTRA_REMOTE_COMMAND, strcasecmp(directive->rest, "none") == 0, true);
}

static bool take_batch_mode(struct hp_command_line *line, const struct hp_ssh_directive *directive)
{
    line->batch |= is_first(line, "BatchMode") && is_one_of(directive, YES);
    return is_one_of(directive, YES "," NO);
}

static bool take_stdin_null(struct hp_command_line *line, const struct hp_ssh_directive *directive)
{
    line->no_stdin |= is_first(line, "StdinNull") && is_one_of(directive, YES);
    return is_one_of(directive, YES "," NO);
}

static bool take_clear_forwardings(struct hp_command_line *line, const struct hp_ssh_directive *directive)
{
    if (is_first(line, "ClearAllForwardings") && is_one_of(directive, YES))
        line->declined |= HP__EXTRA__EXTRA_PORTS;
    return is_one_of(directive, YES "," NO);
}

static bool take_connect_timeout(struct hp_command_line *line, const struct hp_ssh_directive *directive)
{
    int seconds;

    if (!hp_ssh_read_seconds(only_value(directive), &seconds))
        return false;
    if (seconds < 0 || !is_first(line, "ConnectTimeout"))
        return true;
    if (seconds == 0) { /* No limit of ssh's own, whatever its configuration says. */
        pass_to_login(line, 'o', directive->text);
        return true;
    }
    char *text = hp_format("%ds", HP_MIN(seconds, LONGEST_CONNECT_TIMEOUT));
    hp_config_choose(&line->config, "connect-timeout", text, "-o ConnectTimeout");
    free(text);
    return true;
}

static bool take_alive_interval(struct hp_command_line *line, const struct hp_ssh_directive *directive)
{
    int seconds;

    if (!hp_ssh_read_seconds(only_value(directive), &seconds))
        return false;
    if (line->server_alive_interval < 0 && seconds >= 0)
        line->server_alive_interval = seconds * HP_SECOND;
    return true;
}

static bool take_alive_count(struct hp_command_line *line, const struct hp_ssh_directive *directive)
{
    int count;

    if (!hp_ssh_read_count(only_value(directive), &count))
        return false;
    if (line->server_alive_count_max < 0)
        line->server_alive_count_max = count;
    return true;
}

static void remove_matching(struct hp_strings *names, const char *pattern)
{
    struct hp_strings kept = { 0 };

    for (size_t i = 0; i < names->count; i++)
        if (fnmatch(pattern, names->at[i], FNM_NOESCAPE) != 0)
            hp_strings_add(&kept, names->at[i]);
    hp_strings_free(names);
    *names = kept;
}

static bool take_send_env(struct hp_command_line *line, const struct hp_ssh_directive *directive)
{
    for (char **name = directive->words.at; *name; name++) {
        if (!**name || strchr(*name, '='))
            return false;
        if (**name == '-')
            remove_matching(&line->send_env, *name + 1);
        else
            hp_strings_add(&line->send_env, *name);
    }
    return true;
}

static bool take_set_env(struct hp_command_line *line, const struct hp_ssh_directive *directive)
{
    for (char **variable = directive->words.at; *variable; variable++)
        if (!strchr(*variable, '='))
            return false;
    if (is_first(line, "SetEnv"))
        hp_strings_add_all(&line->set_env, directive->words.at, directive->words.count);
    return true;
}

static bool take_user(struct hp_command_line *line, const struct hp_ssh_directive *directive)
{
    const char *user = only_value(directive);

    if (!strpbrk(user, "%$")) /* Newer ssh expands these here, but not after -l. */
        hp_ssh_option_take(line, 'l', user);
    else if (is_first(line, "User"))
        pass_to_login(line, 'o', directive->text);
    return *user;
}

static bool take_control_master(struct hp_command_line *line, const struct hp_ssh_directive *directive)
{
    pass_to_login(line, 'o', directive->text);
    return is_one_of(directive, NO ",auto");
}

/* Our failures are never silent, and -v is what shows more. */
static bool take_log_level(struct hp_command_line *line, const struct hp_ssh_directive *directive)
{
    (void)line;
    return is_one_of(directive, "quiet,silent,fatal,error,info,verbose,debug,debug[123]");
}

static bool take_keyword(struct hp_command_line *line, const struct hp_ssh_directive *directive)
{
    static const struct {
        const char *name;
        bool (*take)(struct hp_command_line *line, const struct hp_ssh_directive *directive);
    } keywords[] = {
        { "BatchMode", take_batch_mode },
        { "ClearAllForwardings", take_clear_forwardings },
        { "ConnectTimeout", take_connect_timeout },
        { "ControlMaster", take_control_master },
        { "ForwardAgent", take_forward_agent },
        { "ForwardX11", take_forward_x11 },
        { "LogLevel", take_log_level },
        { "PermitLocalCommand", take_local_command },
        { "RemoteCommand", take_remote_command },
        { "RequestTTY", take_request_tty },
        { "SendEnv", take_send_env },
        { "ServerAliveCountMax", take_alive_count },
        { "ServerAliveInterval", take_alive_interval },
        { "SetEnv", take_set_env },
        { "StdinNull", take_stdin_null },
        { "User", take_user },
    };

    for (size_t i = 0; i < HP_COUNT(keywords); i++)
        if (strcasecmp(directive->keyword, keywords[i].name) == 0)
            return keywords[i].take(line, directive);
    if (strcasecmp(directive->keyword, "FallBackToRsh") != 0) /* GASNet gives it, and ssh ignores it. */
        pass_to_login(line, 'o', directive->text);
    return true;
}

static void take_directive(struct hp_command_line *line, const char *text)
{
    struct hp_ssh_directive directive;

    if (!hp_ssh_directive_read(&directive, text) || !take_keyword(line, &directive))
        hp_ssh_option_leave(line, text);
    hp_ssh_directive_free(&directive);
}

/* There is no terminal, and so no escape character. */
static bool has_no_effect(char letter, const char *value)
{
    if (letter == 'e')
        return strlen(value) == 1 || strcmp(value, "none") == 0;
    return letter == '2' || letter == 'q';
}

void hp_ssh_option_take(struct hp_command_line *line, char letter, const char *value)
{
    switch (letter) {
    case 'a':
        line->declined |= ANY_AGENT;
        break;
    case 'x':
        line->declined |= HP__EXTRA__EXTRA_X11;
        break;
    case 'T':
        line->declined |= ANY_TTY;
        break;
    case 'n':
        line->no_stdin = true;
        break;
    case 'v':
        line->verbosity++;
        break;
    case 'l':
        if (is_first(line, "User"))
            pass_to_login(line, letter, value);
        break;
    case 'o':
        take_directive(line, value);
        break;
    default:
        if (strchr("46bcikmpBCFIJK", letter))
            pass_to_login(line, letter, value);
        else if (!has_no_effect(letter, value))
            hp_ssh_option_leave(line, (char[]){ '-', letter, '\0' });
    }
}
