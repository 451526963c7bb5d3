#include "proxy/mistyped.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "proxy/signals.h"
#include "proxy/spelling.h"
#include "proxy/system_ssh.h"
#include "system/spawn.h"

enum { GETENT_NOT_FOUND = 2 };

/* What other tools call the same thing. */
static const struct {
    const char *words, *name;
} synonyms[] = {
    { "exec,pdsh,clush", "run" }, { "mpirun,mpiexec,srun", "launch" },
    { "cp,scp,pdcp", "copy" },    { "start", "up" },
    { "stop", "down" },           { "ls,list,jobs", "ps" },
    { "cancel,scancel", "kill" }, { "log,logs", "trace" },
    { "version", "--version" },
};

const char *hp_mistyped_subcommand(const struct hp_command_line *line)
{
    if (!line->host_may_be_mistyped)
        return NULL;
    struct hp_guess guess = { .typed = line->hosts.at[0] };
    for (size_t i = 0; i < HP_COUNT(synonyms); i++)
        if (hp_matches_any(synonyms[i].words, guess.typed))
            return synonyms[i].name;
    for (const struct hp_subcommand *const *at = hp_subcommands; *at; at++)
        hp_guess_offer(&guess, (*at)->name);
    return guess.best;
}

static int run_quietly(char *const *argv, struct hp_buffer *output)
{
    static const int fds[] = { HP_FD_NULL, HP_FD_CAPTURED, HP_FD_NULL, HP_FD_INHERITED };
    int status = hp_capture(argv, environ, fds, output);

    return status >= 0 && WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

/* Whether ssh would reach the host by another name, or through a proxy. */
static bool is_configured(const struct hp_command_line *line)
{
    struct hp_strings argv = { 0 };
    struct hp_buffer output = { 0 };

    hp_strings_take(&argv, hp_ssh_find());
    hp_strings_add_all(&argv, line->ssh_options.at, line->ssh_options.count);
    hp_strings_add_all(&argv, (char *[]){ "-G", "--", line->hosts.at[0] }, 3);
    run_quietly(argv.at, &output);
    const char *settings = hp_buffer_text(&output), *name = hp_after_label(settings, "\nhostname ");
    size_t length = strlen(line->hosts.at[0]);
    bool is_renamed = *name && (strncasecmp(name, line->hosts.at[0], length) != 0 || name[length] != '\n');
    bool has_proxy = strstr(settings, "\nproxycommand ") || strstr(settings, "\nproxyjump ");
    hp_buffer_free(&output);
    hp_strings_free(&argv);
    return is_renamed || has_proxy;
}

/* A static program cannot ask the resolver itself. */
static bool resolves(char *host)
{
    struct hp_buffer output = { 0 };
    int status = run_quietly((char *[]){ "getent", "ahosts", host, NULL }, &output);

    hp_buffer_free(&output);
    return status != GETENT_NOT_FOUND;
}

void hp_mistyped_tell(const struct hp_command_line *line)
{
    const char *name = hp_mistyped_subcommand(line);

    if (!name)
        return;
    hp_signals_unblock(); /* The resolver may be slow. */
    if (!is_configured(line) && !resolves(line->hosts.at[0]))
        fprintf(stderr, "hproxy: there is no command or host \"%s\"; did you mean `hproxy %s`?\n",
                hp_make_printable(line->hosts.at[0]), name);
}
