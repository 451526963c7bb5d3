#include "proxy/request.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "proxy/fatal.h"
#include "proxy/launcher.h"
#include "proxy/own_agent.h"
#include "proxy/prompter.h"
#include "proxy/system_ssh.h"
#include "proxy/trace/words.h"
#include "system/installation.h"
#include "system/job.h"
#include "system/os.h"
#include "system/traits.h"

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
    struct hp_parent parent = hp_parent_of_this_process();

    for (request->environment = environ; environ[request->n_environment];)
        request->n_environment++;
    request->directory = getcwd(NULL, 0);
    request->ssh_form = line->action == HP_SSH_FORM;
    request->launcher_daemon = !request->is_task && hp_launcher_of(&line->words) != HP_NO_LAUNCHER;
    request->launcher = request->launcher_daemon ? (uint32_t)hp_launcher_pid() : 0;
    request->job_leader = *line->config.settings.job ? (uint32_t)hp_job_leader() : 0;
    request->parent_seat = parent.seat;
    request->parent_command = parent.command;
    request->unheard = request->launcher_daemon && request->parent_seat && hp_launcher_discards_stderr();
}

/* For commands that no login starts, which would else get these from whoever started their agent. */
static void sort_variables(struct hp_strings *of_job, struct hp_strings *of_host)
{
    struct hp_strings schedulers = { 0 };
    const char *tickets = getenv("KRB5CCNAME");

    hp_job_add_variables(&schedulers);
    for (size_t i = 0; i < schedulers.count; i++)
        hp_strings_add(hp_job_variable_is_per_node(schedulers.at[i]) ? of_host : of_job, schedulers.at[i]);
    hp_strings_free(&schedulers);
    if (tickets)
        hp_strings_take(of_host, hp_format("KRB5CCNAME=%s", tickets));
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

void hp_request_send(const struct hp_command_line *line, const struct hp_rendezvous *rendezvous,
                     bool has_stdin, uint64_t archive_size, struct hp_link *link)
{
    static const Hp__Request__Kind kinds[] = {
        [HP_SSH_FORM] = HP__REQUEST__KIND__RUN,  [HP_RUN] = HP__REQUEST__KIND__RUN,
        [HP_UP] = HP__REQUEST__KIND__UP,         [HP_DOWN] = HP__REQUEST__KIND__DOWN,
        [HP_STATUS] = HP__REQUEST__KIND__STATUS, [HP_COPY] = HP__REQUEST__KIND__RUN,
        [HP_TASK] = HP__REQUEST__KIND__RUN,      [HP_TRACE] = HP__REQUEST__KIND__TRACE,
        [HP_FOLLOW] = HP__REQUEST__KIND__FOLLOW,
    };
    const struct hp_settings *settings = &line->config.settings;
    struct hp_strings assignments = hp_config_assignments(&line->config), exported = { 0 };
    struct hp_strings job_variables = { 0 }, host_variables = { 0 };
    Hp__Request request = HP__REQUEST__INIT;
    Hp__Keepalive keepalive = HP__KEEPALIVE__INIT;
    struct hp_traits traits;

    hp_config_export(&line->config, &exported);
    hp_traits_read_own(&traits);
    request.kind = kinds[line->action];
    SET_LIST(request, hosts, line->hosts);
    SET_LIST(request, settings, assignments);
    SET_LIST(request, ssh_options, line->ssh_options);
    SET_LIST(request, send_env, line->send_env);
    SET_LIST(request, set_env, line->set_env);
    SET_LIST(request, exported, exported);
    name_command(&request, line);
    name_caller(&request, line);
    if (line->keeps_affinity)
        hp_traits_read_cpus(&traits, 0);
    else if (request.job_leader) /* Usually the job's script. */
        hp_traits_read_cpus(&traits, (pid_t)request.job_leader);
    ask_for_records(&request, line);
    keepalive.interval = line->server_alive_interval;
    keepalive.count_max = line->server_alive_count_max;
    request.keepalive = &keepalive;
    request.at_once = line->window;
    request.patience = line->patience;
    request.fail_fast = line->fail_fast;
    struct hp_ssh_stamp stamp = hp_ssh_stamp(line, rendezvous);
    request.ssh_stamp = stamp.hash;
    request.config_runs_programs = stamp.runs_programs;
    request.config_has_variables = stamp.has_variables;
    request.context = rendezvous->context;
    request.passes_limits = line->passes_limits || rendezvous->in_job;
    request.own_name_is_here = line->action == HP_TASK && line->ssh_options.count == 0;
    sort_variables(&job_variables, &host_variables);
    SET_LIST(request, job_variables, job_variables);
    SET_LIST(request, host_variables, host_variables);
    request.agent_path =
        *settings->agent_path ? hp_strdup(settings->agent_path) : hp_public_path("hproxy-agent");
    request.ssh_path = hp_ssh_find();
    /* A call that is aimed at an agent takes that agent's context as it is. */
    request.traits =
        (hp_runs_commands(line) || line->action == HP_UP) && !line->origin ? &traits.message : NULL;
    request.has_stdin = has_stdin;
    request.archive_size = archive_size;
    request.force = line->force;
    request.fresh_login = line->fresh_login;
    request.extras = extras_wanted(line, request.launcher_daemon);
    request.prompter = (char *)hp_prompter_open(line);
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
    hp_strings_free(&exported);
    hp_strings_free(&job_variables);
    hp_strings_free(&host_variables);
}
