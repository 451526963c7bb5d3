/* The ranks' processes: their start, their signals, and what their ends mean for the job. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent/launch/private.h"
#include "agent/place/binding.h"
#include "agent/spawn/executable.h"
#include "agent/spawn/oom.h"
#include "agent/spawn/sweep.h"
#include "agent/task.h"
#include "protocol/base/index.h"
#include "system/os.h"

enum { SIGNAL_STATUS = 128 };
enum { STDIN, STDOUT, STDERR, PMI, CONNECTIONS };

struct connection {
    int ours, its;
};

/* What the new process has to say, in the memory that it shares with us until its exec. */
struct birth {
    struct hp_error error, warning;
    int exec_error;
};

static struct hp_index by_pid;
static struct rlimit descriptor_limit; /* The ranks'. Ours is raised, for we hold three for each. */

static int connect_by(struct connection *connection, size_t kind)
{
    int ends[2];

    if ((kind == PMI ? socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) : pipe2(ends, O_CLOEXEC)) < 0)
        return -1;
    *connection = (struct connection){ .ours = ends[kind == STDIN], .its = ends[kind != STDIN] };
    return 0;
}

/* Runs after vfork, and so only makes system calls. */
static void become(const struct hp_local_rank *rank, const struct connection *connections, char **argv,
                   char **variables, struct birth *birth)
{
    const Hp__Binding *binding = hp_crew.plan->bindings[hp_crew.plan->rank_bindings[rank->number]];
    sigset_t none;

    setsid();
    for (int fd = STDIN; fd <= STDERR; fd++)
        dup2(connections[fd].its, fd);
    dup2(connections[PMI].its, HP_PMI_FD);
    fcntl(HP_PMI_FD, F_SETFD, 0); /* In case it had that number already. */
    setrlimit(RLIMIT_NOFILE, &descriptor_limit);
    hp_task_allow_cores();
    if (hp_bind_cpus(binding, &birth->error) < 0)
        return;
    if (hp_bind_memory(binding, &birth->warning) < 0) {
        birth->error = birth->warning;
        return;
    }
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    execve(hp_crew.program, argv, variables);
    birth->exec_error = errno;
}

static void warn_once(const struct hp_error *warning)
{
    static bool warned;
    Hp__Event notice = HP__EVENT__INIT;

    notice.text = (char *)warning->why;
    if (warning->code != HP__CODE__NONE && !warned)
        hp_crew_tell(HP_MESSAGE(NOTICE, notice, &notice));
    warned |= warning->code != HP__CODE__NONE;
}

static void spawn(struct hp_local_rank *rank, const struct connection *connections, char **argv,
                  struct hp_error *error)
{
    static struct birth birth;
    char **variables = hp_environment_of(rank);

    /* NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork, clang-analyzer-unix.Vfork) */
    pid_t pid = vfork();
    if (pid == 0) {
        become(rank, connections, argv, variables, &birth);
        _exit(HP_BROKEN_JOB_STATUS);
    }
    /* NOLINTEND(clang-analyzer-security.insecureAPI.vfork, clang-analyzer-unix.Vfork) */
    if (pid < 0) {
        hp_fail(error, HP__CODE__SPAWN, "cannot fork: %s; check `ulimit -u` there", strerror(errno));
    } else if (birth.exec_error != 0) {
        hp_executable_blame(hp_crew.program, variables, birth.exec_error, error);
    } else if (birth.error.code != HP__CODE__NONE) {
        *error = birth.error;
    } else {
        warn_once(&birth.warning);
        rank->pid = (uint64_t)pid;
        rank->group = pid;
        hp_index_add(&by_pid, &rank->pid);
        hp_crew.running++;
    }
}

/* After a failure the task soon ends, so what has been opened may stay so. */
static void start(struct hp_local_rank *rank, char **argv, int no_input, struct hp_error *error)
{
    struct connection connections[CONNECTIONS] = { [STDIN] = { .ours = -1, .its = no_input } };
    size_t first = rank->number == 0 ? STDIN : STDOUT;

    for (size_t kind = first; kind < CONNECTIONS; kind++) {
        if (connect_by(&connections[kind], kind) < 0) {
            hp_fail(error, HP__CODE__SPAWN, "cannot make a pipe: %s; check `ulimit -Hn` there",
                    strerror(errno));
            return;
        }
    }
    spawn(rank, connections, argv, error);
    for (size_t kind = first; kind < CONNECTIONS; kind++)
        close(connections[kind].its);
    if (first == STDIN)
        hp_input_open(connections[STDIN].ours);
    hp_output_tap(rank->number, HP_STDOUT, connections[STDOUT].ours);
    hp_output_tap(rank->number, HP_STDERR, connections[STDERR].ours);
    hp_pmi_port_open(rank, connections[PMI].ours);
}

static void fail_to_start(const struct hp_local_rank *rank, const struct hp_error *error)
{
    char *what = hp_format("did not start: %s", error->why);

    hp_crew_fail(rank, HP_BROKEN_JOB_STATUS, 0, what);
    free(what);
}

static struct hp_oom_watch oom;
static struct event *oom_timer;

static void on_oom_timer(int fd, short what, void *item)
{
    (void)fd;
    (void)what;
    (void)item;
    hp_event_at(oom_timer, hp_oom_look(&oom));
}

void hp_ranks_start(void)
{
    struct hp_strings argv = { 0 };
    struct hp_error error = { 0 };
    size_t next = 0;

    oom_timer = hp_event_new(-1, 0, on_oom_timer, NULL);
    hp_event_after(oom_timer, HP_MEMORY_LASTS);
    descriptor_limit = hp_raise_limit(RLIMIT_NOFILE);
    int no_input = open("/dev/null", O_RDONLY | O_CLOEXEC);
    char *oob_name = hp_oob_port_open(&error);
    hp_strings_add_all(&argv, hp_crew.setup->argv, hp_crew.setup->n_argv);
    if (oob_name)
        hp_environment_describe_job(oob_name);
    while (error.code == HP__CODE__NONE && next < hp_crew.count) {
        start(&hp_crew.ranks[next], argv.at, no_input, &error);
        next += error.code == HP__CODE__NONE;
    }
    if (next < hp_crew.count)
        fail_to_start(&hp_crew.ranks[next], &error);
    hp_close(&no_input);
    hp_strings_free(&argv);
    free(oob_name);
}

void hp_ranks_signal(int signal)
{
    for (size_t i = 0; i < hp_crew.count; i++)
        if (hp_crew.ranks[i].pid != 0)
            hp_signal_group(hp_crew.ranks[i].group, signal);
}

bool hp_ranks_have_group(pid_t group, const void *context)
{
    (void)context;
    for (size_t i = 0; i < hp_crew.count; i++)
        if (hp_crew.ranks[i].group == group)
            return true;
    return false;
}

static void fail_with_status(const struct hp_local_rank *rank, int status)
{
    struct hp_error cause = { 0 };

    if (status == HP_EXIT_UNLOADABLE)
        hp_executable_blame(hp_crew.program, hp_environment_of(rank), 0, &cause);
    if (hp_crew.plan->n_rank_hosts > 1 && hp_open_mpi_is_linked(hp_crew.program))
        hp_fail(&cause, HP__CODE__PROGRAM, "%s is built with Open MPI, which needs PMIx; use mpirun",
                hp_crew.program);
    char *what = hp_format("exited with status %d%s%s", status, *cause.why ? ": " : "", cause.why);
    hp_crew_fail(rank, (uint32_t)status, 0, what);
    free(what);
}

static void judge(struct hp_local_rank *rank, int wait_status)
{
    int signal = WIFSIGNALED(wait_status) ? WTERMSIG(wait_status) : 0;
    int status = signal ? SIGNAL_STATUS + signal : WEXITSTATUS(wait_status);

    if (status != 0)
        hp_crew_take_signals(); /* A sweep signals us before it does the ranks. */
    hp_pmi_port_close(rank);
    hp_crew.status = HP_MAX(hp_crew.status, status);
    if (status != 0 && hp_crew.stopping)
        return;
    /* A rank that leaves on the caller's signal has not failed. The others may still be saving their work. */
    if (hp_crew.interrupted && (!signal || hp_control_ends_command((uint8_t)signal))) {
        hp_space_leave(hp_crew.space, rank->local);
        return;
    }
    if (hp_oom_killed(&oom, wait_status))
        hp_crew_fail(rank, (uint32_t)status, 0, HP_KILLED_FOR_MEMORY);
    else if (signal)
        hp_crew_fail(rank, (uint32_t)status, (uint32_t)signal, "");
    else if (status != 0)
        fail_with_status(rank, status);
    else if (rank->pmi.in_use && hp_crew.plan->n_rank_hosts > 1) /* The others would wait for it for ever. */
        hp_crew_fail(rank, HP_BROKEN_JOB_STATUS, 0, "exited without calling MPI_Finalize");
    else
        hp_space_leave(hp_crew.space, rank->local);
}

void hp_ranks_reap(void)
{
    int wait_status;

    for (pid_t pid; (pid = waitpid(-1, &wait_status, WNOHANG)) > 0;) {
        struct hp_local_rank *rank = hp_index_find(&by_pid, (uint64_t)pid);
        if (!rank)
            continue;
        hp_index_remove(&by_pid, &rank->pid);
        rank->pid = 0;
        hp_crew.running--;
        judge(rank, wait_status);
    }
}
