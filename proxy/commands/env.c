#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "proxy/fatal.h"
#include "proxy/json.h"
#include "proxy/options.h"
#include "system/installation.h"
#include "system/os.h"

/* It has no subcommands, so it takes a host named "top" for a host. */
#define REMOTE_SHELL "hproxy-ssh"

static const struct {
    const char *name, *value; /* NULL for the remote shell. */
} variables[] = {
    { "HYDRA_LAUNCHER_EXEC", NULL }, { "I_MPI_HYDRA_BOOTSTRAP_EXEC", NULL },
    { "OMPI_MCA_plm", "rsh" },       { "OMPI_MCA_plm_rsh_agent", NULL },
    { "PRTE_MCA_plm", "ssh" },       { "PRTE_MCA_plm_ssh_agent", NULL },
    { "GASNET_SSH_CMD", NULL },
};

/* Launchers split a path at spaces and colons, and hand it to shells unquoted. */
static bool launchers_can_take(const char *path)
{
    return !strpbrk(path, " \t\n:;,&|<>()[]{}*?!#$`'\"\\");
}

/* SHELL would be wrong in a bash script of a tcsh user. */
static bool is_for_csh(const struct hp_command_line *line)
{
    if (hp_option(line, "--sh") && hp_option(line, "--csh"))
        hp_fatal("--sh and --csh exclude each other");
    char *parent = hp_program_path(getppid());
    bool csh = hp_option(line, "--csh") || (!hp_option(line, "--sh") && strstr(basename(parent), "csh"));
    free(parent);
    return csh;
}

static void assign(json_t *json, bool csh, const char *name, const char *value)
{
    struct hp_buffer quoted = { 0 };

    hp_quote(&quoted, value);
    if (json)
        json_object_set_new(json, name, hp_json_text(value));
    else
        printf(csh ? "setenv %s %s;\n" : "export %s=%s;\n", name, hp_buffer_text(&quoted));
    hp_buffer_free(&quoted);
}

static int env_main(struct hp_command_line *line)
{
    char *path = hp_public_path(REMOTE_SHELL);
    json_t *json = line->json ? json_object() : NULL;
    bool csh = is_for_csh(line), by_name = !launchers_can_take(path);

    if (by_name) {
        const char *old = getenv("PATH");
        char *folders = hp_format("%s:%s", hp_program_folder(), old ? old : "/usr/bin:/bin");
        assign(json, csh, "PATH", folders);
        free(folders);
    }
    for (size_t i = 0; i < HP_COUNT(variables); i++)
        assign(json, csh, variables[i].name,
               variables[i].value ? variables[i].value
               : by_name          ? REMOTE_SHELL
                                  : path);
    if (json)
        hp_json_print(json);
    free(path);
    return 0;
}

const struct hp_subcommand hp_env_subcommand = {
    .name = "env",
    .arguments = "",
    .summary = "the variables that point MPI and GASNet at hproxy",
    .details = "In sh: eval \"$(hproxy env)\"    In csh: eval \"`hproxy env`\"",
    .options =
        (const struct hp_option[]){ { .name = "--sh", .help = "for sh, bash and zsh; the default there" },
                                    { .name = "--csh", .help = "for csh and tcsh; the default there" },
                                    HP_JSON_OPTION,
                                    { 0 } },
    .main = env_main,
};
