#include "agent/bootstrap/base.h"

#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "protocol/base/text.h"
#include "protocol/frame.h"
#include "system/job.h"
#include "system/os.h"
#include "system/traits.h"

uint64_t hp_rc_stamp(const char *home)
{
    static const char *const files[] = {
        ".bashrc",          ".tcshrc",     ".cshrc",         ".zshenv",     ".config/fish/config.fish",
        "/etc/bash.bashrc", "/etc/bashrc", "/etc/csh.cshrc", "/etc/zshenv", "/etc/zsh/zshenv",
    };
    uint64_t stamp = 0;

    for (size_t i = 0; i < HP_COUNT(files); i++) {
        char *path = hp_format("%s/%s", *files[i] == '/' ? "" : home, files[i]);
        stamp = hp_stamp_file(stamp, path);
        free(path);
    }
    return stamp;
}

static Hp__Base *base_new(struct hp_strings *environment, Hp__Traits *traits, uint64_t rc_stamp)
{
    Hp__Base base = HP__BASE__INIT;

    base.environment = environment->at;
    base.n_environment = environment->count;
    base.traits = traits;
    base.rc_stamp = rc_stamp;
    Hp__Base *copy = hp_message_copy(&base);
    hp_strings_free(environment);
    return copy;
}

Hp__Base *hp_base_from_login(void)
{
    struct hp_strings initial = hp_process_environment(getppid()), environment = { 0 };
    struct hp_traits own, sshd;

    for (size_t i = 0; i < initial.count; i++)
        if (!hp_after(initial.at[i], "SHLVL=")) /* With SHLVL set, bash would skip .bashrc. */
            hp_strings_add(&environment, initial.at[i]);
    hp_strings_free(&initial);
    const char *home = hp_variable(environment.at, environment.count, "HOME");
    if (!home) {
        hp_strings_free(&environment);
        return hp_base_from_passwd();
    }

    hp_traits_read_own(&own);
    hp_traits_read_own(&sshd);
    hp_traits_read_other(&sshd, (pid_t)hp_process_status(getppid(), "PPid", 10, 0));
    /* What the rc files have taken away, only a new login can give back once they change. */
    bool restricted = hp_traits_exceed(&sshd.message, &own.message);
    return base_new(&environment, &sshd.message, restricted ? hp_rc_stamp(home) : 0);
}

Hp__Base *hp_base_from_passwd(void)
{
    const struct passwd *account = getpwuid(geteuid());
    const char *node = getenv("HPROXY_NODE"), *home = getenv("HOME");
    struct hp_strings environment = { 0 };
    struct hp_traits traits;

    if (account &&
        !(node && home)) /* Local agents keep their caller's home, so that a trial can have its own. */
        home = account->pw_dir;
    hp_strings_take(&environment, hp_format("HOME=%s", home ? home : "/"));
    if (account) {
        hp_strings_take(&environment, hp_format("USER=%s", account->pw_name));
        hp_strings_take(&environment, hp_format("LOGNAME=%s", account->pw_name));
    }
    hp_strings_take(&environment,
                    hp_format("SHELL=%s", account && *account->pw_shell ? account->pw_shell : "/bin/sh"));
    hp_strings_add(&environment, geteuid() == 0
                                     ? "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
                                     : "PATH=/usr/local/bin:/usr/bin:/bin:/usr/games");
    hp_strings_add(&environment, "SSH_CLIENT=127.0.0.1 0 22"); /* Makes bash read .bashrc. */
    hp_strings_add(&environment, "SSH_CONNECTION=127.0.0.1 0 127.0.0.1 22");
    if (node)
        hp_strings_take(&environment, hp_format("HPROXY_NODE=%s", node));
    hp_job_add_variables(&environment);
    hp_traits_read_own(&traits);
    if (getenv(HP_STEP_VARIABLE)) /* Without cpusets, nothing else keeps commands on the job's CPUs. */
        hp_traits_read_cpus(&traits, 0);
    return base_new(&environment, &traits.message, 0);
}
