#include "agent/bootstrap/step_task.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent/bootstrap/finder.h"
#include "agent/bootstrap/greeting.h"
#include "agent/bootstrap/seal.h"
#include "agent/bootstrap/session.h"
#include "agent/child.h"
#include "agent/scope.h"
#include "agent/spawn/sweep.h"
#include "system/job.h"
#include "system/os.h"
#include "system/spawn.h"

/* srun would take the job's variables for options, so we keep them under this prefix. */
#define HIDDEN "HPROXY_HIDDEN_"
enum { LONGEST_PIECE = 900 }; /* Slurm keeps lines whole only up to 1024 bytes. */
enum { FIRST_SHARING_SLURM = 22 };

static bool is_slurms(const char *variable)
{
    return hp_after(variable, "SLURM_") || hp_after(variable, "SRUN_");
}

/* Before 22.05, a step that overlaps still takes its CPUs from those that do not. */
static void refuse_to_block_users_steps(void)
{
    static const int fds[] = { HP_FD_NULL, HP_FD_CAPTURED, HP_FD_NULL, HP_FD_INHERITED };
    struct hp_buffer said = { 0 };

    if (getenv(HIDDEN "SLURM_OVERLAP"))
        return;
    hp_capture((char *[]){ "srun", "--version", NULL }, environ, fds, &said);
    const char *version = strchr(hp_buffer_text(&said), ' ');
    if (version && strtol(version, NULL, 10) < FIRST_SHARING_SLURM) {
        dprintf(STDERR_FILENO,
                "before Slurm 22.05 our step would block yours, unless you export SLURM_OVERLAP=1\n");
        _exit(1);
    }
    hp_buffer_free(&said);
}

static struct hp_strings srun_words(char *const *last, size_t count)
{
    struct hp_strings argv = { 0 };

    hp_strings_split(&argv,
                     "srun --job-name=hproxy --ntasks-per-node=1 --overlap --whole --mem=0 --cpu-bind=none "
                     "--distribution=block,NoPack --mpi=none --no-kill --kill-on-bad-exit=0 --export=ALL "
                     "--chdir=/ --quiet",
                     " ");
    hp_strings_add_all(&argv, last, count);
    return argv;
}

/* Left to itself, the step may get only some of the job's GPUs, or none. One that counts them by socket gets
 * all. But Slurm refuses that where a node has none, as under --exclusive; only a trial tells. */
static void ask_for_all_gpus(void)
{
    static const int fds[] = { HP_FD_NULL, HP_FD_CAPTURED, HP_FD_NULL, HP_FD_NULL };
    struct hp_buffer said = { 0 };
    const char *per_task = getenv(HIDDEN "SLURM_TRES_PER_TASK");
    bool on_every_node = getenv(HIDDEN "SLURM_GPUS") || getenv(HIDDEN "SLURM_GPUS_PER_TASK") ||
                         getenv(HIDDEN "SLURM_NTASKS_PER_GPU") || (per_task && strstr(per_task, "gpu"));

    if (!on_every_node && !getenv(HIDDEN "SLURM_JOB_GPUS"))
        return;
    setenv("SLURM_GPUS_PER_SOCKET", "1", 1);
    if (on_every_node)
        return;
    /* One task's word is enough, so a bad node holds up no other. */
    hp_capture(srun_words((char *[]){ "--wait=1", "/bin/echo", "accepted" }, 3).at, environ, fds, &said);
    if (!strstr(hp_buffer_text(&said), "accepted"))
        unsetenv("SLURM_GPUS_PER_SOCKET");
}

void hp_step_become_srun(const Hp__Login *order, const char *public_key)
{
    static const char needed[] = "SLURM_JOB_ID=*,SLURM_JOB_NUM_NODES*,SLURM_HET_SIZE=*,SLURM_CONF*,"
                                 "SLURM_WORKING_CLUSTER=*,SLURM_SACK_SOCKET=*";
    struct hp_settings settings;

    clearenv();
    for (size_t i = 0; i < order->n_environment; i++) {
        char *variable = order->environment[i];
        if (is_slurms(variable) && !hp_job_variable_is_per_node(variable))
            putenv(hp_format(HIDDEN "%s", variable));
        if (is_slurms(variable) ? hp_matches_any(needed, variable) : !hp_job_variable_is_per_node(variable))
            putenv(variable);
    }
    /* Or one command that runs out of memory may end all the others. */
    setenv("SLURM_OOM_KILL_STEP", "0", 1);
    refuse_to_block_users_steps();
    ask_for_all_gpus();
    hp_settings_parse(&settings, order->settings, order->n_settings, &(struct hp_error){ 0 });
    struct hp_strings argv = srun_words((char *[]){ "--wait=0" }, 1);
    hp_finder_add(&argv, order->agent_path, &settings);
    hp_strings_add_all(&argv, (char *[]){ "--step", HP_LOGIN_VERSION, (char *)public_key }, 3);
    execvp(argv.at[0], argv.at);
    dprintf(STDERR_FILENO, "cannot run srun: %s\n", strerror(errno));
    _exit(127);
}

/* Commands are to see the job as their caller does, and neither our step nor whoever started it. */
static void drop_steps_variables(void)
{
    struct hp_strings kept = { 0 };

    for (char **at = environ; *at; at++)
        if (is_slurms(*at) ? hp_job_variable_is_per_node(*at) || hp_after(*at, "SLURM_JOB_ID=")
                           : !hp_after(*at, HIDDEN))
            hp_strings_add(&kept, *at);
    clearenv();
    for (size_t i = 0; i < kept.count; i++) {
        char *equals = strchr(kept.at[i], '=');
        if (equals) {
            *equals = '\0';
            setenv(kept.at[i], equals + 1, 1);
        }
    }
    hp_strings_free(&kept);
}

static const char *session_id;
static char *origins_key;

static int say_in_pieces(const char *line)
{
    line += strspn(line, "\n");
    for (int length = 1; length > 0; line += length) {
        length = (int)HP_MIN(strcspn(line, "\n"), LONGEST_PIECE);
        if (dprintf(STDOUT_FILENO, "said\t%s\t%.*s\n", session_id, length, line) < 0)
            return -1;
    }
    return 0;
}

static int say_greeting(Hp__Greeting *greeting)
{
    if (greeting->contact && !hp_seal(greeting->contact, origins_key))
        return -1;
    char *line = hp_greeting_line(greeting);
    int result = say_in_pieces(line);
    free(line);
    return result;
}

/* The session's stdin stays silent, and closes when the task ends. */
static void start_session(const struct hp_strings *words, const int *lifeline)
{
    session_id = words->at[1];
    pid_t pid = fork();
    if (pid == 0) {
        signal(SIGCHLD, SIG_DFL);
        signal(SIGTERM, SIG_DFL);
        dup2(lifeline[0], STDIN_FILENO);
        hp_close_from(STDERR_FILENO + 1);
        hp_session_serve(words->at + 2, words->count - 2, say_greeting);
    }
    if (pid <= 0)
        dprintf(STDOUT_FILENO, "ended\t%s\n", session_id);
    if (pid == 0)
        _exit(0);
}

static void serve_requests(const char *node, const int *lifeline)
{
    char *line = NULL;

    for (size_t size = 0; getline(&line, &size, stdin) > 0;) {
        struct hp_strings words = { 0 };
        hp_strings_split(&words, line, "\t\n");
        if (words.count >= 3 && strcmp(words.at[0], node) == 0)
            start_session(&words, lifeline);
        hp_strings_free(&words);
    }
    free(line);
}

static void stop_reading(int signal)
{
    (void)signal;
    close(STDIN_FILENO);
}

/* Slurm kills all of a step when its task ends, so a signal that only warns the job must not end us. */
static void end_only_on_term(void)
{
    sigset_t others;

    sigfillset(&others);
    sigdelset(&others, SIGTERM);
    sigprocmask(SIG_SETMASK, &others, NULL);
    signal(SIGTERM, stop_reading);
    signal(SIGCHLD, SIG_IGN);
}

/* They give their commands TERM, and time to heed it. */
static void end_agents(void)
{
    struct hp_pids children = { 0 };

    hp_pids_add_children(&children, getpid());
    for (size_t i = 0; i < children.count; i++)
        if (hp_process_is_named(children.at[i], "hproxy-agent") && kill(children.at[i], SIGTERM) == 0)
            waitpid(children.at[i], NULL, 0);
    free(children.at);
}

int hp_step_task_main(const char *version, const char *public_key)
{
    const char *name = getenv("SLURMD_NODENAME"), *step = getenv("SLURM_STEP_ID");
    const char *tasks = getenv("SLURM_STEP_NUM_TASKS");
    int lifeline[2];

    if (!hp_session_speaks(version))
        return HP_WRONG_VERSION;
    if (!public_key || !name || !step || !tasks || pipe2(lifeline, O_CLOEXEC) < 0) {
        fputs("hproxy-agent --step must be started by srun\n", stderr);
        return 255;
    }
    char node[256]; /* The title overwrites the arguments and the environment. */
    origins_key = hp_strdup(public_key);
    snprintf(node, sizeof node, "%s", name);
    /* A prolog may have left its line open. */
    dprintf(STDOUT_FILENO, "\nnode\t%s\t%s\t%s\n", tasks, node, hp_host_name());
    setenv(HP_STEP_VARIABLE, step, 1);
    drop_steps_variables();
    hp_title_set("hproxy-step");
    prctl(PR_SET_CHILD_SUBREAPER, 1); /* Without cgroups, Slurm knows only a task's descendants. */
    end_only_on_term();
    hp_scope_found();
    serve_requests(node, lifeline);
    end_agents();
    return 0;
}
