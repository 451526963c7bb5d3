#include "proxy/doctor/by_ssh.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "protocol/ssh_symptoms.h"
#include "proxy/system_ssh.h"
#include "system/os.h"
#include "system/spawn.h"

enum { AT_ONCE = 64, READ_SIZE = 16 << 10, ERRORS_KEPT = 64 << 10 };

struct session {
    pid_t pid; /* 0 while the place is free. */
    size_t host;
    hp_time deadline;
    struct hp_buffer errors;
};

struct fan {
    const struct hp_command_line *line;
    const struct hp_listener *listener;
    const char *input;
    struct hp_strings argv; /* The host goes second to last. */
    struct session sessions[AT_ONCE];
    struct pollfd outputs[AT_ONCE * HP_OUTPUTS];
    size_t started, ended;
};

static struct pollfd *outputs_of(struct fan *fan, size_t place)
{
    return &fan->outputs[place * HP_OUTPUTS];
}

static struct hp_strings ssh_arguments(const struct hp_command_line *line)
{
    hp_time connect_timeout = line->config.settings.connect_timeout;
    struct hp_strings argv = { 0 };

    hp_strings_take(&argv, hp_ssh_find());
    hp_strings_split(&argv, HP_SSH_OWN_LOGIN " -oBatchMode=yes -oLogLevel=VERBOSE", " ");
    hp_strings_take(&argv,
                    hp_format("-oConnectTimeout=%d", (int)((connect_timeout + HP_SECOND - 1) / HP_SECOND)));
    hp_strings_add_all(&argv, line->ssh_options.at, line->ssh_options.count);
    hp_strings_add_all(&argv, (char *[]){ "--", "" }, 2);
    hp_strings_take(&argv, hp_join(line->words.at, line->words.count, " "));
    return argv;
}

static void tell_result(struct fan *fan, size_t host, const struct hp_error *error)
{
    Hp__Failure failure = hp_error_pack(error);
    Hp__Result result = HP__RESULT__INIT;

    result.failure = error->code != HP__CODE__NONE ? &failure : NULL;
    fan->listener->result(fan->listener->context, host, &result);
    fan->ended++;
}

/* Returns an errno. */
static int spawn_ssh(const struct fan *fan, pid_t *pid, struct pollfd outputs[HP_OUTPUTS])
{
    int input = memfd_create("input", MFD_CLOEXEC), out[2] = { -1, -1 }, err[2] = { -1, -1 };

    bool ready = input >= 0 && hp_write_all(input, fan->input, strlen(fan->input)) == 0 &&
                 lseek(input, 0, SEEK_SET) == 0 && pipe2(out, O_CLOEXEC) == 0 && pipe2(err, O_CLOEXEC) == 0;
    *pid = ready ? hp_spawn(fan->argv.at, environ, (int[]){ input, out[1], err[1], HP_FD_INHERITED }) : -1;
    int failure = *pid < 0 ? errno : 0;
    hp_close(&input);
    hp_close(&out[1]);
    hp_close(&err[1]);
    outputs[HP_STDOUT].fd = out[0];
    outputs[HP_STDERR].fd = err[0];
    return failure;
}

static void close_outputs(struct pollfd outputs[HP_OUTPUTS])
{
    hp_close(&outputs[HP_STDOUT].fd);
    hp_close(&outputs[HP_STDERR].fd);
}

static void start_session(struct fan *fan, size_t place)
{
    struct session *session = &fan->sessions[place];
    char **host = &fan->argv.at[fan->argv.count - 2];
    struct hp_error error = { 0 };

    *session = (struct session){ .host = fan->started++,
                                 .deadline = hp_clock() + fan->line->config.settings.timeout };
    free(*host);
    *host = hp_strdup(fan->line->hosts.at[session->host]);
    int failure = spawn_ssh(fan, &session->pid, outputs_of(fan, place));
    if (failure == 0)
        return;
    session->pid = 0;
    close_outputs(outputs_of(fan, place));
    hp_fail(&error, HP__CODE__LOCAL, "cannot run ssh: %s", strerror(failure));
    tell_result(fan, session->host, &error);
}

static void read_output(struct fan *fan, size_t place, enum hp_stream stream)
{
    static uint8_t bytes[READ_SIZE];
    struct session *session = &fan->sessions[place];
    ssize_t got = read(outputs_of(fan, place)[stream].fd, bytes, sizeof bytes);

    if (got <= 0) {
        hp_close(&outputs_of(fan, place)[stream].fd);
        return;
    }
    if (stream == HP_STDOUT)
        fan->listener->output(fan->listener->context, session->host, stream, bytes, (size_t)got);
    else if (session->errors.length < ERRORS_KEPT)
        hp_buffer_add(&session->errors, bytes, (size_t)got);
}

/* ssh marks the login's start and end. Before come banners and PAM's words, which are not the rc files'. */
static void pass_on_errors(const struct fan *fan, struct session *session)
{
    const char *all = hp_buffer_text(&session->errors);
    const char *start = strchr(hp_after_label(all, "Authenticated to "), '\n'),
               *text = start ? start + 1 : all;
    const char *end = strstr(text, "Transferred: sent ");

    fan->listener->output(fan->listener->context, session->host, HP_STDERR, (const uint8_t *)text,
                          end ? (size_t)(end - text) : strlen(text));
}

static void end_session(struct fan *fan, size_t place, bool late)
{
    struct session *session = &fan->sessions[place];
    struct hp_error error = { 0 };
    int status = 0;

    if (late) {
        kill(session->pid, SIGKILL);
        hp_fail(&error, HP__CODE__TIMEOUT, "ssh has not finished in %g s",
                hp_seconds(fan->line->config.settings.timeout));
    }
    close_outputs(outputs_of(fan, place));
    waitpid(session->pid, &status, 0);
    if (WIFEXITED(status) && WEXITSTATUS(status) == HP_SSH_FAILED)
        hp_ssh_blame(hp_buffer_text(&session->errors), &error);
    pass_on_errors(fan, session);
    hp_buffer_free(&session->errors);
    session->pid = 0;
    tell_result(fan, session->host, &error);
}

static void tend_session(struct fan *fan, size_t place)
{
    const struct pollfd *outputs = outputs_of(fan, place);

    for (enum hp_stream stream = HP_STDOUT; stream <= HP_STDERR; stream++)
        if (outputs[stream].revents)
            read_output(fan, place, stream);
    bool closed = outputs[HP_STDOUT].fd < 0 && outputs[HP_STDERR].fd < 0;
    if (closed || hp_clock() >= fan->sessions[place].deadline)
        end_session(fan, place, !closed);
}

/* As many as there are descriptors for. */
static size_t count_places(void)
{
    size_t spare = 16, most = (size_t)sysconf(_SC_OPEN_MAX);

    return most < spare + HP_OUTPUTS ? 1 : HP_MIN((most - spare) / HP_OUTPUTS, AT_ONCE);
}

void hp_run_by_ssh(const struct hp_command_line *line, const char *input, const struct hp_listener *listener)
{
    struct fan fan = { .line = line, .listener = listener, .input = input, .argv = ssh_arguments(line) };
    size_t places = count_places();

    for (size_t i = 0; i < HP_COUNT(fan.outputs); i++)
        fan.outputs[i] = (struct pollfd){ .fd = -1, .events = POLLIN };
    while (fan.ended < line->hosts.count) {
        hp_time deadline = HP_NEVER;
        for (size_t i = 0; i < places; i++) {
            while (fan.sessions[i].pid == 0 && fan.started < line->hosts.count)
                start_session(&fan, i);
            if (fan.sessions[i].pid != 0)
                deadline = HP_MIN(deadline, fan.sessions[i].deadline);
        }
        if (deadline != HP_NEVER)
            poll(fan.outputs, places * HP_OUTPUTS, hp_poll_timeout(deadline));
        for (size_t i = 0; i < places; i++)
            if (fan.sessions[i].pid != 0)
                tend_session(&fan, i);
    }
    hp_strings_free(&fan.argv);
}
