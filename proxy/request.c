#include "proxy/request.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "proxy/fatal.h"
#include "proxy/launcher.h"
#include "proxy/system_ssh.h"
#include "proxy/trace/words.h"
#include "system/job.h"
#include "system/os.h"
#include "system/rendezvous.h"
#include "system/spawn.h"
#include "system/traits.h"

static char *own_agent_path(void)
{
    return hp_format("%s/hproxy-agent", hp_program_folder());
}

bool hp_request_has_stdin(const struct hp_command_line *line)
{
    struct stat input;

    if (!hp_runs_commands(line) || line->action == HP_COPY || line->no_stdin ||
        (line->hosts.count > 1 && !line->broadcast_stdin) || fstat(STDIN_FILENO, &input) < 0)
        return false;
    return !S_ISCHR(input.st_mode) || input.st_rdev != makedev(1, 3); /* /dev/null */
}

static char *program_of(const struct hp_command_line *line)
{
    if (line->action == HP_SSH_FORM || line->action == HP_RUN)
        return line->program ? hp_strdup(line->program) : hp_program_words(&line->words, line->exec);
    if (line->action == HP_COPY || line->action == HP_UP)
        return hp_format("(%s)", line->subcommand->name);
    return hp_strdup(line->action == HP_TASK && line->program ? line->program : "");
}

bool hp_request_saves_trace(const struct hp_command_line *line)
{
    if (line->action == HP_TASK)
        return line->program;
    return (hp_runs_commands(line) || line->action == HP_UP) && !line->fresh_login;
}

/* What, if ssh's configuration asks for it, should send this call to ssh. */
static uint32_t extras_wanted(const struct hp_command_line *line, bool is_launcher)
{
    uint32_t extras = ~line->declined;

    if (line->action != HP_SSH_FORM || is_launcher)
        return 0;
    if (!getenv("SSH_AUTH_SOCK"))
        extras &= ~(uint32_t)HP__EXTRA__EXTRA_AGENT;
    if (!getenv("DISPLAY"))
        extras &= ~(uint32_t)HP__EXTRA__EXTRA_X11;
    if (!isatty(STDIN_FILENO))
        extras &= ~(uint32_t)HP__EXTRA__EXTRA_TTY;
    return extras;
}

static void name_parent(Hp__Request *request)
{
    char *parent = getenv("HPROXY_PARENT");

    if (!parent)
        return;
    request->parent_seat = strtoull(parent, &parent, 16);
    request->parent_command = *parent == '.' ? strtoull(parent + 1, NULL, 16) : 0;
}

#define SET_LIST(message, field, strings) \
    ((message).field = (strings).at, (message).n_##field = (strings).count)

static void name_command(Hp__Request *request, const struct hp_command_line *line)
{
    static char *copy_words[] = { "copy" };
    struct hp_strings copy_task = { copy_words, 1 };

    SET_LIST(*request, overrides, line->env);
    request->is_task = line->action == HP_TASK || line->action == HP_COPY;
    if (line->action == HP_COPY)
        SET_LIST(*request, argv, copy_task);
    else if (line->exec || request->is_task)
        SET_LIST(*request, argv, line->words);
    else
        request->command = hp_join(line->words.at, line->words.count, " ");
    request->remote_directory = line->cwd;
    request->index_variable = (char *)line->index_variable;
    request->first_index = line->first_index;
}

static void name_caller(Hp__Request *request, const struct hp_command_line *line)
{
    for (request->environment = environ; environ[request->n_environment];)
        request->n_environment++;
    request->directory = getcwd(NULL, 0);
    request->ssh_form = line->action == HP_SSH_FORM;
    request->launcher_daemon = !request->is_task && hp_launcher_of(&line->words) != HP_NO_LAUNCHER;
    request->launcher = request->launcher_daemon ? (uint32_t)hp_launcher_pid() : 0;
    request->job_leader = *line->config.settings.job ? (uint32_t)hp_job_leader() : 0;
    name_parent(request);
    request->unheard = request->launcher_daemon && request->parent_seat && hp_launcher_discards_stderr();
}

static void ask_for_records(Hp__Request *request, const struct hp_command_line *line)
{
    request->program = program_of(line);
    request->saves_trace = hp_request_saves_trace(line);
    request->wants_usage = line->json && line->action == HP_RUN;
    request->wants_past = line->wants_past;
    request->launch = line->launch;
    request->latest = line->latest;
}

void hp_request_send(const struct hp_command_line *line, bool has_stdin, uint64_t archive_size,
                     struct hp_link *link)
{
    static const Hp__Request__Kind kinds[] = {
        [HP_SSH_FORM] = HP__REQUEST__KIND__RUN,  [HP_RUN] = HP__REQUEST__KIND__RUN,
        [HP_UP] = HP__REQUEST__KIND__UP,         [HP_DOWN] = HP__REQUEST__KIND__DOWN,
        [HP_STATUS] = HP__REQUEST__KIND__STATUS, [HP_COPY] = HP__REQUEST__KIND__RUN,
        [HP_TASK] = HP__REQUEST__KIND__RUN,      [HP_TRACE] = HP__REQUEST__KIND__TRACE,
        [HP_FOLLOW] = HP__REQUEST__KIND__FOLLOW,
    };
    const struct hp_settings *settings = &line->config.settings;
    struct hp_strings assignments = hp_config_assignments(&line->config), set_env = { 0 };
    Hp__Request request = HP__REQUEST__INIT;
    struct hp_traits traits;

    hp_strings_add_all(&set_env, line->set_env.at, line->set_env.count);
    hp_config_export(&line->config, &set_env);
    hp_traits_read_own(&traits);
    if (line->keeps_affinity)
        hp_traits_read_cpus(&traits, 0);
    request.kind = kinds[line->action];
    SET_LIST(request, hosts, line->hosts);
    SET_LIST(request, settings, assignments);
    SET_LIST(request, ssh_options, line->ssh_options);
    SET_LIST(request, send_env, line->send_env);
    SET_LIST(request, set_env, set_env);
    name_command(&request, line);
    name_caller(&request, line);
    ask_for_records(&request, line);
    request.at_once = line->window;
    request.patience = line->patience;
    request.fail_fast = line->fail_fast;
    request.ssh_stamp = hp_ssh_stamp(line);
    request.agent_path = *settings->agent_path ? hp_strdup(settings->agent_path) : own_agent_path();
    request.ssh_path = hp_ssh_find();
    request.traits = hp_runs_commands(line) || line->action == HP_UP ? &traits.message : NULL;
    request.has_stdin = has_stdin;
    request.archive_size = archive_size;
    request.force = line->force;
    request.fresh_login = line->fresh_login;
    request.extras = extras_wanted(line, request.launcher_daemon);
    request.could_prompt =
        line->action == HP_SSH_FORM && hp_settings_allow_ssh(settings) && hp_ssh_could_prompt(line);
    struct hp_frame frame = hp_message_frame(0, HP_MESSAGE(REQUEST, request, &request));
    if (frame.length > HP_MAX_PAYLOAD)
        hp_fatal(
            "the hosts' names and the command are larger than %d MB, which is the limit; call them in parts",
            HP_MAX_PAYLOAD >> 20);
    hp_link_send(link, &frame, NULL);

    if (request.command != protobuf_c_empty_string)
        free(request.command);
    free(request.program);
    free(request.directory);
    free(request.agent_path);
    free(request.ssh_path);
    hp_strings_free(&assignments);
    hp_strings_free(&set_env);
}

/* The agent outlives us and serves other callers, so it gets next to nothing of ours. */
static struct hp_strings agents_variables(void)
{
    struct hp_strings variables = { 0 };

    hp_strings_add(&variables, "PATH=/usr/bin:/bin");
    for (char **variable = environ; *variable; variable++)
        if (hp_after(*variable, "HOME=") || hp_after(*variable, "HPROXY_NODE=") ||
            hp_after(*variable, HP_STEP_VARIABLE "="))
            hp_strings_add(&variables, *variable);
    hp_job_add_variables(&variables);
    return variables;
}

static int start_agent(int listener, void *context, struct hp_error *error)
{
    const struct hp_settings *settings = context;
    char *argv[] = { own_agent_path(), "--serve", (char *)settings->runtime_dir, (char *)settings->job,
                     NULL };
    const int fds[] = { HP_FD_INHERITED, HP_FD_INHERITED, HP_FD_CAPTURED, listener };
    struct hp_strings variables = agents_variables();
    struct hp_buffer said = { 0 };
    int status = hp_capture(argv, variables.at, fds, &said);

    if (status < 0 && errno != ECHILD)
        hp_fail(error, HP__CODE__LOCAL, "cannot run %s: %s", argv[0], strerror(errno));
    else if (status < 0 ? said.length > 0 : status != 0)
        hp_fail(error, HP__CODE__LOCAL, "%s failed: %s", argv[0], hp_buffer_text(&said));
    hp_buffer_free(&said);
    hp_strings_free(&variables);
    free(argv[0]);
    return error->code == HP__CODE__NONE ? 0 : -1;
}

int hp_request_connect(const struct hp_command_line *line, struct hp_error *error)
{
    const struct hp_settings *settings = &line->config.settings;
    struct hp_rendezvous rendezvous;

    if (hp_rendezvous_open(&rendezvous, settings->runtime_dir, settings->job, error) < 0)
        return -1;
    if (line->hosts.count == 0 && line->action != HP_FOLLOW)
        return hp_rendezvous_connect(&rendezvous, 0);
    return hp_rendezvous_join(&rendezvous, start_agent, (void *)settings, error);
}

static void stop_agent(const char *name, pid_t pid, bool lives)
{
    (void)name;
    if (lives)
        kill(pid, SIGTERM);
}

void hp_request_stop_retired(const struct hp_command_line *line)
{
    struct hp_rendezvous rendezvous;

    if (hp_rendezvous_open(&rendezvous, line->config.settings.runtime_dir, line->config.settings.job,
                           &(struct hp_error){ 0 }) == 0)
        hp_rendezvous_each(&rendezvous, stop_agent);
}
