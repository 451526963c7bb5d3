#include "agent/spawn/exec.h"

#include <errno.h>
#include <search.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent/agent.h"
#include "agent/bootstrap/base.h"
#include "agent/spawn/executable.h"
#include "agent/task.h"
#include "protocol/base/text.h"
#include "protocol/settings.h"
#include "system/os.h"

#define LOOK_HOLDS_FOR (250 * HP_MILLISECOND)

struct environment {
    struct hp_strings variables;
    void *names;
};

static const char *base_variable(const Hp__Job *job, const char *name, const char *fallback)
{
    const char *value = hp_variable(job->inherited->environment, job->inherited->n_environment, name);

    return value && *value ? value : fallback;
}

static const char *directory_of(const Hp__Job *job)
{
    return *job->start->directory ? job->start->directory : base_variable(job, "HOME", "/");
}

/* A burst of commands shares one look at the account. */
static bool is_time_to_look(hp_time *looked_at)
{
    hp_time now = hp_clock();
    bool is_due = *looked_at == 0 || now - *looked_at >= LOOK_HOLDS_FOR;

    *looked_at = is_due ? now : *looked_at;
    return is_due;
}

Hp__Base *hp_exec_own_base(void)
{
    static Hp__Base *base;
    static hp_time looked_at;

    if (is_time_to_look(&looked_at)) {
        hp_message_free(base);
        base = hp_base_from_passwd();
    }
    return base;
}

static bool account_has_changed(const Hp__Base *base)
{
    static uint64_t stamp;
    static hp_time looked_at;

    if (base->n_watched > 0 && (is_time_to_look(&looked_at) || stamp != base->stamp))
        stamp = hp_base_stamp(base);
    return base->n_watched > 0 && stamp != base->stamp;
}

int hp_exec_prepare(const Hp__Job *job, const struct hp_fds *stdio, struct hp_error *error)
{
    const char *home = base_variable(job, "HOME", "/"), *directory = directory_of(job);

    if (stdio->count != 3)
        return hp_fail(error, HP__CODE__SPAWN, "out of file descriptors");
    if (!job->start->login_is_new && account_has_changed(job->inherited))
        return hp_fail(error, HP__CODE__RELOGIN, "the account's files have changed since the login");
    if (chdir(directory) == 0)
        return 0;
    if (*job->start->directory)
        return hp_fail(error, HP__CODE__PROGRAM, "cannot enter %s: %s", directory, strerror(errno));
    /* sshd warns and goes on too. A launch's stderr carries only frames. */
    if (!job->start->is_task || job->start->n_argv == 0 || strcmp(job->start->argv[0], "launch") != 0)
        dprintf(stdio->at[2], "hproxy: cannot enter %s: %s\n", home, strerror(errno));
    return 0;
}

static int compare_names(const void *left, const void *right)
{
    return strncmp(left, right, strcspn(left, "=") + 1);
}

/* The first of two variables with one name wins. */
static void add(struct environment *environment, char *const *variables, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        char **known = hp_allocated(tsearch(variables[i], &environment->names, compare_names));
        if (*known == variables[i])
            hp_strings_add(&environment->variables, variables[i]);
    }
}

static void keep(void *variable)
{
    (void)variable;
}

static struct hp_strings environment_of(const Hp__Job *job)
{
    const Hp__Start *start = job->start;
    struct environment environment = { 0 };
    char *path = NULL;

    for (size_t i = start->n_overrides; i-- > 0;) /* On a command line, the last one wins. */
        add(&environment, &start->overrides[i], 1);
    /* Open MPI wants to find its remote shell on the nodes' PATH as well. */
    if (start->launcher_daemon) {
        path = hp_format("PATH=%s:%s", base_variable(job, "PATH", "/usr/bin:/bin"), hp_program_folder());
        add(&environment, &path, 1);
    }
    /* As under sshd, what the login set wins over what the caller sends. */
    if (!start->without_base) {
        add(&environment, job->environment, job->n_environment);
        add(&environment, job->inherited->environment, job->inherited->n_environment);
    }
    add(&environment, start->environment, start->n_environment);
    tdestroy(environment.names, keep);
    free(path);
    return environment.variables;
}

/* Makes only system calls, since the new process still shares the shepherd's memory. */
static void set_up_process(const Hp__Job *job, const struct hp_fds *stdio, int raised_limits)
{
    const Hp__Traits *given = job->start->traits ? job->start->traits : job->inherited->traits,
                     *limits = job->start->limits;
    Hp__Traits traits = given ? *given : hp_agent.traits.message;
    sigset_t none;

    setsid();
    for (int fd = 0; fd < 3; fd++)
        dup2(stdio->at[fd], fd);
    if (limits) {
        traits.soft_limits = limits->soft_limits;
        traits.n_soft_limits = limits->n_soft_limits;
        traits.umask = limits->umask;
    }
    hp_traits_apply(&traits, &hp_agent.traits.message, raised_limits);
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

/* posix_spawn cannot set limits or CPUs, and fork would copy what exec then throws away. */
static pid_t spawn(const Hp__Job *job, const struct hp_fds *stdio, const char *program, char **argv,
                   char **variables, struct hp_error *error)
{
    int raised_limits = hp_limits_parse(job->start->raise_limits);
    volatile int exec_error = 0;

    /* NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork, clang-analyzer-unix.Vfork) */
    pid_t pid = vfork();
    if (pid == 0) {
        set_up_process(job, stdio, raised_limits);
        execve(program, argv, variables);
        exec_error = errno;
        _exit(127);
    }
    /* NOLINTEND(clang-analyzer-security.insecureAPI.vfork, clang-analyzer-unix.Vfork) */
    if (pid < 0)
        return hp_fail(error, HP__CODE__SPAWN, "cannot fork: %s", strerror(errno));
    if (exec_error == 0)
        return pid;
    waitpid(pid, NULL, 0);
    return hp_executable_blame(program, variables, exec_error, error);
}

static pid_t run_program(const Hp__Job *job, const struct hp_fds *stdio, struct hp_error *error)
{
    const Hp__Start *start = job->start;
    const char *name = start->n_argv > 0 ? start->argv[0] : base_variable(job, "SHELL", "/bin/sh");
    struct hp_strings argv = { 0 }, variables = environment_of(job);

    if (start->n_argv > 0)
        hp_strings_add_all(&argv, start->argv, start->n_argv);
    else
        hp_strings_add_all(&argv, (char *[]){ basename(name), "-c", start->command }, 3);
    char *program = hp_executable_find(name, variables.at, error);
    pid_t pid = program ? spawn(job, stdio, program, argv.at, variables.at, error) : -1;
    free(program);
    hp_strings_free(&argv);
    hp_strings_free(&variables);
    return pid;
}

static pid_t run_task(const Hp__Job *job, const struct hp_fds *stdio, struct hp_error *error)
{
    const Hp__Start *start = job->start;
    const struct hp_task *task = start->n_argv > 0 ? hp_task_find(start->argv[0]) : NULL;

    if (!task)
        return hp_fail(error, HP__CODE__SPAWN, "its hproxy is older than ours, and cannot do this");
    pid_t pid = fork();
    if (pid == 0) {
        struct hp_strings argv = { 0 };
        hp_strings_add_all(&argv, start->argv, start->n_argv);
        set_up_process(job, stdio, hp_limits_parse(start->raise_limits));
        hp_task_run(task, argv.at, environment_of(job).at);
    }
    return pid > 0 ? pid : hp_fail(error, HP__CODE__SPAWN, "cannot fork: %s", strerror(errno));
}

pid_t hp_exec(const Hp__Job *job, const struct hp_fds *stdio, struct hp_error *error)
{
    return job->start->is_task ? run_task(job, stdio, error) : run_program(job, stdio, error);
}

void hp_exec_explain(const Hp__Job *job, int wait_status, struct hp_error *error)
{
    const Hp__Start *start = job->start;

    if (wait_status != W_EXITCODE(HP_EXIT_UNLOADABLE, 0) || start->n_argv == 0 || start->is_task ||
        chdir(directory_of(job)) < 0)
        return;
    struct hp_strings variables = environment_of(job);
    char *program = hp_executable_find(start->argv[0], variables.at, &(struct hp_error){ 0 });
    if (program)
        hp_executable_blame(program, variables.at, 0, error);
    free(program);
    hp_strings_free(&variables);
    (void)!chdir("/");
}
