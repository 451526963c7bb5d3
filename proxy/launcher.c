#include "proxy/launcher.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "protocol/frame.h"
#include "system/os.h"

#define LAUNCHER_READS_WITHIN HP_SECOND
#define LINE_TRAVELS_WITHIN (250 * HP_MILLISECOND)

static bool mentions(const struct hp_strings *words, const char *text)
{
    for (size_t i = 0; i < words->count; i++)
        if (strstr(words->at[i], text))
            return true;
    return false;
}

static bool has_both(const struct hp_strings *words, const char *one, const char *other)
{
    return hp_strings_contain(words, one) && hp_strings_contain(words, other);
}

static bool sets_mca_parameter(const struct hp_strings *words, const char *name)
{
    for (size_t i = 1; i + 1 < words->count; i++)
        if (strcmp(words->at[i], name) == 0 && hp_matches_any("-*mca", words->at[i - 1]))
            return true;
    return false;
}

/* A daemon is told where to call back and who it is. A command that merely mentions one is not. */
enum hp_launcher hp_launcher_of(const struct hp_strings *words)
{
    if (mentions(words, "pmi_proxy") && (has_both(words, "--control-port", "--proxy-id") ||
                                         has_both(words, "--upstream-host", "--upstream-port")))
        return HP_HYDRA;
    if (sets_mca_parameter(words, "ess") && sets_mca_parameter(words, "ess_base_vpid"))
        return HP_OPEN_MPI;
    return HP_NO_LAUNCHER;
}

/* Intel's makes some calls itself, and the others through a proxy on its own host. */
pid_t hp_launcher_pid(void)
{
    pid_t parent = getppid();

    return hp_process_is_named(parent, "hydra_bstrap_pr") ? (pid_t)hp_process_status(parent, "PPid", 10, 0)
                                                          : parent;
}

/* Intel tells its proxies; MPICH has it only in its own arguments. */
static bool clean_up_is_off(const struct hp_strings *words, pid_t hydra)
{
    static const char flag[] = "-disable-auto-cleanup";
    struct hp_buffer arguments = { 0 };

    hp_read_file(&arguments, "/proc/%d/cmdline", hydra);
    const char *text = hp_buffer_text(&arguments);
    bool off = memmem(text, arguments.length, flag, sizeof flag) != NULL;
    hp_buffer_free(&arguments);
    for (size_t i = 1; i < words->count; i++)
        off |= strcmp(words->at[i - 1], "--auto-cleanup") == 0 && strcmp(words->at[i], "0") == 0;
    return off;
}

bool hp_launcher_discards_stderr(void)
{
    struct stat ours, null;

    return fstat(STDERR_FILENO, &ours) == 0 && stat("/dev/null", &null) == 0 && S_ISCHR(ours.st_mode) &&
           ours.st_rdev == null.st_rdev;
}

static bool stderr_is_unread(void)
{
    struct stat file;
    int unread = 0;

    return fstat(STDERR_FILENO, &file) == 0 && S_ISFIFO(file.st_mode) &&
           ioctl(STDERR_FILENO, FIONREAD, &unread) == 0 && unread > 0;
}

/* Its very descriptor, and so its place in a file; or -1 where the kernel is old or forbids that. */
static int share_parents_stderr(void)
{
    int shared = -1;
#ifdef SYS_pidfd_getfd
    int parent = (int)syscall(SYS_pidfd_open, getppid(), 0);
    shared = (int)syscall(SYS_pidfd_getfd, parent, STDERR_FILENO, 0);
    hp_close(&parent);
#endif
    return shared;
}

/* Intel's Hydra reads nothing of ours until all its proxies are up, so move it to Hydra's own stderr. */
static void bypass_launcher(void)
{
    struct hp_buffer unread = { 0 };
    struct stat file;
    char *path = hp_format("/proc/%d/fd/2", getppid());
    bool is_file = stat(path, &file) == 0 && S_ISREG(file.st_mode);
    int from = open("/proc/self/fd/2", O_RDONLY | O_NONBLOCK), to = is_file ? share_parents_stderr() : -1;
    /* Otherwise the file's other writers keep their own offset: leave room for the shell's "Hangup". */
    int room = is_file && to < 0 ? 79 : 0;

    if (to < 0)
        to = open(path, O_WRONLY | O_APPEND | O_NONBLOCK | O_NOCTTY);
    if (to >= 0 && hp_read_some(from, &unread, HP_CHUNK) > 0)
        dprintf(to, "%*s\n%s", room, "", hp_buffer_text(&unread));
    hp_close(&from);
    hp_close(&to);
    hp_buffer_free(&unread);
    free(path);
}

/* Our stderr reaches the user through the launcher, and through other calls in a tree spawn. A launcher that
 * aborts drops whatever is still on its way. */
static void let_the_cause_be_shown(void)
{
    hp_time deadline = hp_clock() + LAUNCHER_READS_WITHIN;

    while (stderr_is_unread() && hp_clock() < deadline)
        usleep(HP_MILLISECOND);
    if (stderr_is_unread())
        bypass_launcher();
    usleep(LINE_TRAVELS_WITHIN);
}

static void end_hydra(const struct hp_strings *words)
{
    pid_t parent = getppid();
    char *program = hp_program_path(parent);
    bool is_hydra = hp_matches_any("mpiexec.hydra,hydra_bstrap_proxy,hydra_pmi_proxy", basename(program));

    /* HUP is the one signal short of KILL on which every Hydra ends at once, and not with status 0. */
    if (is_hydra && !clean_up_is_off(words, parent))
        kill(parent, hp_process_ignores(parent, SIGHUP) ? SIGKILL : SIGHUP);
    free(program);
}

void hp_launcher_call_failed(const struct hp_strings *words, bool may_have_started)
{
    /* Intel's sees that for itself, and names the host. */
    bool ends_anyway = !may_have_started && mentions(words, "hydra_bstrap_proxy");
    enum hp_launcher launcher = hp_launcher_of(words);

    if (launcher != HP_NO_LAUNCHER)
        let_the_cause_be_shown();
    if (launcher == HP_HYDRA && !ends_anyway)
        end_hydra(words);
}
