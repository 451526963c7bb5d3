#include "agent/bootstrap/ssh_login.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent/bootstrap/askpass.h"
#include "agent/bootstrap/connector.h"
#include "agent/bootstrap/forced.h"
#include "protocol/ssh_symptoms.h"
#include "system/os.h"
#include "system/prompt.h"

#define DEBUG_PREFIX "debug1: "
enum { LONGEST_LINE = 8192, WORDS_KEPT = 2048 };

struct ssh {
    pid_t pid;
    int log; /* Its stderr, which the far end's shares. */
    struct hp_buffer line;
    struct hp_buffer words; /* What was said since the last question. */
    bool session_opened, command_exited;
};

/* ssh cannot be told to wait between the login and the command. So the kernel stops it at each line that it
 * logs, and we let it go on once we have read that line. */
static void stop_at_each_line(int log)
{
    fcntl(log, F_SETOWN, getpid());
    fcntl(log, F_SETSIG, SIGSTOP);
    fcntl(log, F_SETFL, O_NONBLOCK | O_ASYNC);
}

static void start(struct ssh *ssh, const struct hp_strings *argv, const sigset_t *blocked)
{
    struct hp_error error = { 0 };
    int log[2];

    if (pipe2(log, O_CLOEXEC) < 0 || (ssh->pid = fork()) < 0) {
        hp_fail(&error, HP__CODE__LOCAL, "cannot start ssh: %s", strerror(errno));
        hp_connector_fail(&error);
    }
    if (ssh->pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        sigprocmask(SIG_UNBLOCK, blocked, NULL);
        dup2(log[1], STDERR_FILENO);
        stop_at_each_line(log[0]);
        hp_connector_become(argv);
    }
    ssh->log = log[0];
    close(log[1]);
    close(STDIN_FILENO); /* The agent must see the channel end when ssh ends it. */
    close(STDOUT_FILENO);
    hp_fill_standard_fds();
}

static void pass_on(struct ssh *ssh, const char *text, size_t length)
{
    hp_write_all(STDERR_FILENO, text, length);
    hp_buffer_add(&ssh->words, text, length);
    hp_buffer_drop(&ssh->words, ssh->words.length - HP_MIN(ssh->words.length, WORDS_KEPT));
}

static void take_debug_line(struct ssh *ssh, const char *line)
{
    const char *from_sshd = hp_after(line, "Remote: ");

    if (ssh->session_opened) {
        ssh->command_exited |= strstr(line, " rtype exit-status ") != NULL;
    } else if (hp_after(line, "Sending command: /bin/sh") || strstr(line, "master session id: ")) {
        ssh->session_opened = true;
        fcntl(ssh->log, F_SETFL, O_NONBLOCK);
        hp_connector_session_opened("ssh");
    } else if (from_sshd && hp_forced_is_announced(from_sshd)) {
        kill(ssh->pid, SIGKILL);
        hp_connector_fail(&hp_forced_by_key);
    } else if (strstr(line, "_exchange_identification: ")) { /* Why sshd has dropped the connection. */
        pass_on(ssh, line, strlen(line));
    }
}

/* The far end may have left a line open when ssh logs. */
static void take_line(struct ssh *ssh)
{
    const char *line = hp_buffer_text(&ssh->line);
    const char *debug = memmem(line, ssh->line.length, DEBUG_PREFIX, strlen(DEBUG_PREFIX));

    if (!hp_after(line, "Authenticated ") && !hp_after(line, "Transferred: sent ") &&
        !hp_after(line, "Bytes per second: "))
        pass_on(ssh, line, debug ? (size_t)(debug - line) : ssh->line.length);
    if (debug)
        take_debug_line(ssh, debug + strlen(DEBUG_PREFIX));
    hp_buffer_drop(&ssh->line, ssh->line.length);
}

static void read_log(struct ssh *ssh)
{
    char bytes[4096];
    ssize_t got = -1;

    while (poll(&(struct pollfd){ .fd = ssh->log, .events = POLLIN }, 1, 0) > 0 &&
           (got = read(ssh->log, bytes, sizeof bytes)) > 0) {
        for (ssize_t i = 0; i < got; i++) {
            hp_buffer_add(&ssh->line, &bytes[i], 1);
            if (bytes[i] == '\n' || ssh->line.length >= LONGEST_LINE)
                take_line(ssh);
        }
    }
    if (got == 0)
        hp_close(&ssh->log);
}

/* A banner, or the news that the last answer was wrong, goes in front of the question. */
static void pass_question(struct ssh *ssh, int listener, const char *prompter)
{
    struct hp_prompt prompt;

    if (!hp_prompt_take(listener, &prompt))
        return;
    hp_detail(1, HP_SSH_ASKS);
    hp_buffer_add_text(&ssh->words, prompt.text);
    char *answer = hp_prompt_ask(prompter, prompt.kind, hp_buffer_text(&ssh->words));
    hp_buffer_free(&ssh->words);
    if (answer && prompt.kind != HP_PROMPT_CHOICE)
        hp_connector_user_took_part();
    hp_prompt_end(&prompt, answer);
    hp_prompt_forget(answer);
}

static _Noreturn void end_as(struct ssh *ssh, int status)
{
    struct hp_error error = { 0 };

    take_line(ssh);
    if (WIFSIGNALED(status)) {
        hp_fail(&error, HP__CODE__LINK, "the login was ended by signal %d", WTERMSIG(status));
        hp_connector_fail(&error);
    }
    if (ssh->session_opened && WEXITSTATUS(status) == HP_SSH_FAILED && !ssh->command_exited)
        hp_connector_fail(&(struct hp_error){ HP__CODE__LINK, "the session has ended" });
    _exit(WEXITSTATUS(status));
}

void hp_ssh_login(const struct hp_strings *argv, const char *prompter, bool has_proxy)
{
    struct ssh ssh = { 0 };
    char socket[HP_PROMPT_NAME_SIZE] = "";
    int listener = *prompter ? hp_prompt_listen(socket) : -1;
    sigset_t child;

    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    sigprocmask(SIG_BLOCK, &child, NULL);
    int changes = signalfd(-1, &child, SFD_CLOEXEC | SFD_NONBLOCK);
    if (changes < 0)
        hp_connector_fail(&(struct hp_error){ HP__CODE__LOCAL, "cannot watch ssh: out of descriptors" });
    if (*prompter || has_proxy)
        hp_askpass_offer(socket);
    start(&ssh, argv, &child);
    signal(SIGPIPE, SIG_IGN); /* ssh may still have the agent's last words to deliver. */
    if (chdir("/") < 0)
        _exit(HP_SSH_FAILED);
    for (;;) {
        struct pollfd fds[] = { { .fd = changes, .events = POLLIN },
                                { .fd = ssh.log, .events = POLLIN },
                                { .fd = listener, .events = POLLIN } };
        struct signalfd_siginfo change;
        int status = 0;

        poll(fds, HP_COUNT(fds), -1);
        bool changed =
            read(changes, &change, sizeof change) > 0 && waitpid(ssh.pid, &status, WNOHANG | WUNTRACED) > 0;
        read_log(&ssh);
        if (changed && WIFSTOPPED(status))
            kill(ssh.pid, SIGCONT);
        else if (changed)
            end_as(&ssh, status);
        if (fds[2].revents)
            pass_question(&ssh, listener, prompter);
    }
}
