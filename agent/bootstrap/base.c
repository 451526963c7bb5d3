#include "agent/bootstrap/base.h"

#include <glob.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "agent/agent.h"
#include "protocol/base/text.h"
#include "protocol/frame.h"
#include "system/context.h"
#include "system/job.h"
#include "system/os.h"
#include "system/traits.h"

#define LONGEST_AUTHENTICATION (10 * HP_SECOND)
enum { START_TIME_FIELD = 22 }; /* In /proc/PID/stat. */

/* What sshd, PAM and the shell read at a login. A directory stands for its files too. */
static const char *const account_files[] = {
    "/etc/passwd",
    "/etc/shadow",
    "/etc/group",
    "/etc/nsswitch.conf",
    "/etc/shells",
    "/etc/nologin",
    "/run/nologin",
    "/etc/environment",
    "/etc/default/locale",
    "/etc/login.defs",
    "/etc/hosts.allow",
    "/etc/hosts.deny",
    "/etc/pam.d",
    "/etc/security",
    "/etc/security/limits.d",
    "/etc/ssh",
    "/etc/ssh/sshd_config.d",
    ".ssh/authorized_keys",
    ".ssh/authorized_keys2",
    ".ssh/environment",
    ".ssh/rc",
    ".k5login",
    ".shosts",
    ".pam_environment",
    ".bashrc",
    ".tcshrc",
    ".cshrc",
    ".zshenv",
    ".config/fish/config.fish",
    "/etc/bash.bashrc",
    "/etc/bashrc",
    "/etc/csh.cshrc",
    "/etc/zshenv",
    "/etc/zsh/zshenv",
};

static struct hp_strings list_account_files(const char *home)
{
    struct hp_strings paths = { 0 };
    glob_t entries;

    for (size_t i = 0; i < HP_COUNT(account_files); i++) {
        const char *file = account_files[i];
        hp_strings_take(&paths, *file == '/' ? hp_strdup(file) : hp_format("%s/%s", home, file));
        char *pattern = hp_format("%s/*", file);
        if (*file == '/' && glob(pattern, 0, NULL, &entries) == 0) {
            hp_strings_add_all(&paths, entries.gl_pathv, entries.gl_pathc);
            globfree(&entries);
        }
        free(pattern);
    }
    return paths;
}

uint64_t hp_base_stamp(const Hp__Base *base)
{
    uint64_t stamp = 0;

    for (size_t i = 0; i < base->n_watched; i++)
        stamp = hp_stamp_file(stamp, base->watched[i]);
    return stamp;
}

static hp_time age_of(pid_t pid)
{
    struct hp_buffer stat = { 0 };
    struct timespec now;

    hp_read_file(&stat, "/proc/%d/stat", pid);
    const char *field = strrchr(hp_buffer_text(&stat), ')');
    for (int i = 2; field && i < START_TIME_FIELD; i++)
        field = strchr(field + 1, ' ');
    hp_time began = field ? (strtoll(field, NULL, 10) + 1) * HP_SECOND / sysconf(_SC_CLK_TCK) : 0;
    hp_buffer_free(&stat);
    clock_gettime(CLOCK_BOOTTIME, &now);
    return now.tv_sec * HP_SECOND + now.tv_nsec / 1000 - began;
}

/* Since sshd took the connection, unless that is a shared one from long ago. */
static hp_time age_of_login(void)
{
    pid_t session = (pid_t)hp_process_status(getppid(), "PPid", 10, 0);
    pid_t monitor = (pid_t)hp_process_status(session, "PPid", 10, 0);
    bool has_monitor = hp_process_is_named(monitor, "sshd") || hp_process_is_named(monitor, "sshd-session");

    return HP_MIN(age_of(has_monitor && geteuid() != 0 ? monitor : session),
                  age_of(getppid()) + LONGEST_AUTHENTICATION);
}

/* sshd and PAM may have read such a file before its change, and our stamp is from after. */
static bool has_changed_during_login(const Hp__Base *base)
{
    hp_time began = hp_wall_time(hp_clock()) - age_of_login();
    struct stat file;

    for (size_t i = 0; i < base->n_watched; i++) {
        hp_time changed = stat(base->watched[i], &file) == 0
                              ? file.st_mtim.tv_sec * HP_SECOND + file.st_mtim.tv_nsec / 1000
                              : 0;
        if (changed > began && changed <= hp_wall_time(hp_clock())) /* Some files are dated in the future. */
            return true;
    }
    return false;
}

/* Takes both lists. */
static Hp__Base *base_new(struct hp_strings environment, Hp__Traits *traits, struct hp_strings watched)
{
    Hp__Base base = HP__BASE__INIT;

    base.environment = environment.at;
    base.n_environment = environment.count;
    base.traits = traits;
    base.watched = watched.at;
    base.n_watched = watched.count;
    base.stamp = hp_base_stamp(&base);
    Hp__Base *copy = hp_message_copy(&base);
    hp_strings_free(&environment);
    hp_strings_free(&watched);
    return copy;
}

/* What it says of this one session does not count. Nor does the caller's port. */
static uint64_t add_variable(uint64_t hash, const char *variable)
{
    const char *connection = hp_after(variable, "SSH_CONNECTION="),
               *port = connection ? strchr(connection, ' ') : NULL;

    if (hp_matches_any("SSH_CLIENT=*,SSH_USER_AUTH=*,XDG_SESSION_ID=*", variable))
        return hash;
    if (port) {
        hash = hp_hash(hash, variable, (size_t)(port - variable));
        variable = port + 1 + strspn(port + 1, "0123456789");
    }
    return hp_hash(hash, variable, strlen(variable) + 1);
}

static uint64_t add_traits(uint64_t hash, const Hp__Traits *traits)
{
    struct hp_frame packed = hp_message_pack(traits);

    return hp_hash(hash, packed.payload, packed.length);
}

uint64_t hp_base_fingerprint(const Hp__Base *base)
{
    uint64_t hash = hp_stamp_file(hp_context_of_login(), "/proc/self/exe");
    struct hp_traits after_rc_files;

    /* New tickets have come with this login, and may lie where only its own processes can find them. */
    if (hp_variable(base->environment, base->n_environment, "KRB5CCNAME"))
        hp_random_bytes(&hash, sizeof hash);
    for (size_t i = 0; i < base->n_environment; i++)
        hash = add_variable(hash, base->environment[i]);
    hp_traits_read_own(&after_rc_files);
    return add_traits(add_traits(hash, base->traits), &after_rc_files.message);
}

Hp__Base *hp_base_from_login(void)
{
    struct hp_strings initial = hp_process_environment(getppid()), environment = { 0 };
    struct hp_traits sshd;

    for (size_t i = 0; i < initial.count; i++)
        if (!hp_after(initial.at[i], "SHLVL=")) /* With SHLVL set, bash would skip .bashrc. */
            hp_strings_add(&environment, initial.at[i]);
    hp_strings_free(&initial);
    const char *home = hp_variable(environment.at, environment.count, "HOME");
    if (!home) {
        hp_strings_free(&environment);
        return hp_base_from_passwd();
    }
    hp_traits_read_own(&sshd);
    hp_traits_read_other(&sshd, (pid_t)hp_process_status(getppid(), "PPid", 10, 0));
    Hp__Base *base = base_new(environment, &sshd.message, list_account_files(home));
    base->stamp +=
        has_changed_during_login(base); /* It then serves only the calls that are waiting for it. */
    return base;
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
    return base_new(environment, &traits.message, (struct hp_strings){ 0 });
}
