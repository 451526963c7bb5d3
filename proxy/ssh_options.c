#include "proxy/ssh_options.h"

#include <stdlib.h>
#include <string.h>

#include "proxy/options.h"
#include "proxy/ssh_grammar.h"

static const char with_value[] = "bceilmopBDEFIJLOPQRSwW";
static const char for_the_login[] = "46bcikmpBCFIJK";
static const char without_effect[] = "2eq"; /* Our failures are never silent. */

enum { ANY_AGENT = HP__EXTRA__EXTRA_AGENT | HP__EXTRA__EXTRA_NAMED_AGENT };

/* Options that can turn on what only ssh does, and the value that turns each off. */
static const struct {
    const char *keyword, *off;
    uint32_t extras;
} switches[] = {
    { "ForwardAgent", "no,false", ANY_AGENT },
    { "ForwardX11", "no,false", HP__EXTRA__EXTRA_X11 },
    { "RequestTTY", "no,false,auto", HP__EXTRA__EXTRA_TTY | HP__EXTRA__EXTRA_FORCED_TTY },
    { "RemoteCommand", "none", HP__EXTRA__EXTRA_REMOTE_COMMAND },
    { "PermitLocalCommand", "no,false", HP__EXTRA__EXTRA_LOCAL_COMMAND },
};

static void need_ssh(struct hp_command_line *line, const char *option)
{
    if (!line->needs_ssh)
        line->needs_ssh = hp_strdup(option);
}

static void pass_to_login(struct hp_command_line *line, const char *option, const char *value)
{
    hp_strings_add(&line->ssh_options, option);
    if (!value)
        return;
    hp_strings_add(&line->ssh_options, value);
    line->depends_on_directory |= strchr("iFo", option[1]) && *value != '/';
    if (strstr(value, "/dev/fd/") || strstr(value, "/proc/self/") || strstr(value, "/dev/stdin"))
        need_ssh(line, value); /* The agent does not have our descriptors. */
}

void hp_ssh_option_user(struct hp_command_line *line, const char *user)
{
    if (!line->has_user)
        pass_to_login(line, "-l", user);
    line->has_user = true;
}

void hp_ssh_split_words(struct hp_strings *words, const char *text)
{
    while (*(text += strspn(text, " \t\r"))) {
        struct hp_buffer word = { 0 };
        for (char quote = 0; *text && (quote || !strchr(" \t\r", *text)); text++) {
            if (*text == '\\' && text[1] && strchr(quote ? "\"'\\" : "\"'\\ ", text[1]))
                hp_buffer_add(&word, ++text, 1);
            else if (quote ? *text == quote : *text == '"' || *text == '\'')
                quote = (char)(quote ? 0 : *text);
            else
                hp_buffer_add(&word, text, 1);
        }
        hp_strings_take(words, hp_buffer_text(&word));
    }
}

static bool take_switch(struct hp_command_line *line, const char *keyword, const char *value,
                        const char *whole)
{
    for (size_t i = 0; i < HP_COUNT(switches); i++) {
        if (strcasecmp(keyword, switches[i].keyword) != 0)
            continue;
        if (hp_matches_any(switches[i].off, value))
            line->declined |= switches[i].extras;
        else if (!(line->declined & switches[i].extras))
            need_ssh(line, whole);
        return true;
    }
    return false;
}

static void take_alive_interval(struct hp_command_line *line, const char *value, const char *whole)
{
    int seconds;

    if (!hp_ssh_read_seconds(value, &seconds))
        need_ssh(line, whole);
    else if (line->server_alive_interval < 0 && seconds >= 0)
        line->server_alive_interval = seconds * HP_SECOND;
}

static void take_alive_count(struct hp_command_line *line, const char *value, const char *whole)
{
    int count;

    if (!hp_ssh_read_count(value, &count))
        need_ssh(line, whole);
    else if (line->server_alive_count_max < 0)
        line->server_alive_count_max = count;
}

static void take_keyword(struct hp_command_line *line, const char *keyword, const struct hp_strings *values,
                         const char *whole)
{
    const char *value = values->count == 1 ? values->at[0] : "";
    bool yes = hp_matches_any("yes,true", value), yes_or_no = yes || hp_matches_any("no,false", value);

    if (take_switch(line, keyword, value, whole))
        return;
    if (strcasecmp(keyword, "BatchMode") == 0 && yes_or_no)
        line->batch |= yes;
    else if (strcasecmp(keyword, "StdinNull") == 0 && yes_or_no)
        line->no_stdin |= yes;
    else if (strcasecmp(keyword, "ClearAllForwardings") == 0 && yes_or_no)
        line->declined |= yes ? HP__EXTRA__EXTRA_PORTS : 0;
    else if (strcasecmp(keyword, "ConnectTimeout") == 0 && *value >= '1' && *value <= '9')
        hp_config_choose(&line->config, "connect-timeout", value, "-o ConnectTimeout");
    else if (strcasecmp(keyword, "ServerAliveInterval") == 0)
        take_alive_interval(line, value, whole);
    else if (strcasecmp(keyword, "ServerAliveCountMax") == 0)
        take_alive_count(line, value, whole);
    else if (strcasecmp(keyword, "SendEnv") == 0)
        hp_strings_add_all(&line->send_env, values->at, values->count);
    else if (strcasecmp(keyword, "SetEnv") == 0 && values->count > 0 && strchr(values->at[0], '='))
        hp_strings_add_all(&line->set_env, values->at, values->count);
    else if (strcasecmp(keyword, "User") == 0 && *value)
        hp_ssh_option_user(line, value);
    else if (hp_matches_any("ControlMaster", keyword) && !hp_matches_any("no,false,auto", value))
        need_ssh(line, whole);
    else if (!hp_matches_any("LogLevel,FallBackToRsh", keyword))
        pass_to_login(line, "-o", whole);
}

static void take_o(struct hp_command_line *line, const char *whole)
{
    const char *start = whole + strspn(whole, " \t"), *value = start + strcspn(start, "= \t");
    char *keyword = hp_strndup(start, (size_t)(value - start));
    struct hp_strings values = { 0 };

    hp_ssh_split_words(&values, value + strspn(value, "= \t"));
    take_keyword(line, keyword, &values, whole);
    hp_strings_free(&values);
    free(keyword);
}

static void take_letter(struct hp_command_line *line, char letter, const char *value)
{
    const char option[] = { '-', letter, '\0' };

    switch (letter) {
    case 'a':
        line->declined |= ANY_AGENT;
        break;
    case 'x':
        line->declined |= HP__EXTRA__EXTRA_X11;
        break;
    case 'T':
        line->declined |= HP__EXTRA__EXTRA_TTY | HP__EXTRA__EXTRA_FORCED_TTY;
        break;
    case 'n':
        line->no_stdin = true;
        break;
    case 'v':
        line->verbosity++;
        break;
    case 'l':
        hp_ssh_option_user(line, value);
        break;
    case 'o':
        take_o(line, value);
        break;
    default:
        if (strchr(for_the_login, letter))
            pass_to_login(line, option, strchr(with_value, letter) ? value : NULL);
        else if (!strchr(without_effect, letter))
            need_ssh(line, option);
    }
}

size_t hp_ssh_options_take(struct hp_command_line *line, char **words)
{
    const char *mistaken = line->subcommand ? line->subcommand->mistaken_letters : NULL;

    if (mistaken && strchr(mistaken, words[0][1]))
        need_ssh(line, words[0]);
    for (const char *letter = words[0] + 1; *letter; letter++) {
        char *alone[] = { (char[]){ '-', *letter, '\0' }, NULL };
        if (hp_options_take(line, alone) > 0) /* Such as the b of `run -nb`. */
            continue;
        if (!strchr(with_value, *letter)) {
            take_letter(line, *letter, "");
        } else if (letter[1] || words[1]) {
            take_letter(line, *letter, letter[1] ? letter + 1 : words[1]);
            return letter[1] ? 1 : 2;
        } else {
            need_ssh(line, words[0]);
        }
    }
    return 1;
}
