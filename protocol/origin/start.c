/* What a target is told in order to start a run's command. */
#include <fnmatch.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "protocol/base/text.h"
#include "protocol/origin/private.h"

/* A start that takes longer is refused, and sent again with twice the time if it is still wanted. */
#define ARRIVES_WITHIN (2 * HP_SECOND)

static void add_matching(struct hp_strings *chosen, const Hp__Request *request, char *const *patterns,
                         size_t count)
{
    for (size_t i = 0; i < count; i++) {
        size_t fixed = strcspn(patterns[i], "*?[\\");
        for (size_t j = 0; j < request->n_environment; j++) {
            const char *variable = request->environment[j];
            if (strncmp(variable, patterns[i], fixed) != 0)
                continue;
            char *name = hp_strndup(variable, strcspn(variable, "="));
            if (fnmatch(patterns[i], name, 0) == 0)
                hp_strings_add(chosen, variable);
            free(name);
        }
    }
}

/* The first of two variables with one name wins. */
static struct hp_strings environment_to_send(const struct hp_run *run)
{
    const Hp__Request *request = hp_run_request(run);
    const Hp__Profile *profile = hp_name_profile(run->name);
    struct hp_strings chosen = { 0 };

    if (hp_is_root(run->member))
        hp_strings_add_all(&chosen, request->host_variables, request->n_host_variables);
    if (hp_is_root(run->member) || run->member->tcp_only) /* No login there has told it of the job. */
        hp_strings_add_all(&chosen, request->job_variables, request->n_job_variables);
    hp_strings_add_all(&chosen, request->set_env, request->n_set_env);
    hp_strings_add_all(&chosen, request->exported, request->n_exported);
    if (request->n_set_env == 0)
        hp_strings_add_all(&chosen, profile->set_env, profile->n_set_env);
    add_matching(&chosen, request, request->send_env, request->n_send_env);
    add_matching(&chosen, request, profile->send_env, profile->n_send_env);
    return chosen;
}

static hp_time deadline_of(const struct hp_run *run)
{
    const struct hp_origin *origin = run->call->origin;
    const struct hp_settings *settings = hp_run_settings(run);
    hp_time left = ARRIVES_WITHIN << HP_MIN(run->late_starts, 6);

    left = HP_MIN(left, run->waiting_since + settings->start_timeout - hp_now(origin));
    left = HP_MIN(left, HP_MAX(hp_watch_connect_timeout(run), ARRIVES_WITHIN));
    if (settings->timeout > 0)
        left = HP_MIN(left, run->began_at + settings->timeout - hp_now(origin));
    /* A run that is being stopped only asks what became of its earlier start. */
    return run->interrupted ? INT64_MIN / 2 : origin->node->clock + left;
}

static void add_route(struct hp_buffer *text, const struct hp_member *member)
{
    if (!hp_is_root(member)) {
        add_route(text, member->uplink->holder);
        hp_buffer_add_text(text, " -");
        hp_buffer_add_text(text, hp_transport_name(member->uplink->transport));
        hp_buffer_add_text(text, "-> ");
    }
    hp_buffer_add_text(text, member->host);
}

static void note_start(const struct hp_run *run)
{
    struct hp_buffer route = { 0 };

    add_route(&route, run->member);
    hp_run_note(run, HP_TOPIC(COMMAND, 1), "sending command %" PRIu64 ": %s", run->call->launch,
                hp_buffer_text(&route));
    hp_buffer_free(&route);
}

void hp_start_send(struct hp_run *run)
{
    struct hp_member *member = run->member;
    const Hp__Request *request = hp_run_request(run);
    const struct hp_settings *settings = hp_run_settings(run);
    struct hp_strings argv = { 0 }, environment = { 0 }, overrides = { 0 };
    Hp__Start start = HP__START__INIT;

    if (run->through_ssh) {
        argv = hp_through_ssh_arguments(request, run->host);
        start.first_input.data = (uint8_t *)hp_through_ssh_first_input(request);
        start.first_input.len = strlen((char *)start.first_input.data);
        hp_strings_add_all(&environment, request->environment, request->n_environment);
        start.directory = request->directory;
        start.without_base = true;
    } else {
        environment = environment_to_send(run);
        hp_strings_add_all(&argv, request->argv, request->n_argv);
        start.command = request->command;
        start.directory = request->remote_directory;
        hp_strings_add_all(&overrides, request->overrides, request->n_overrides);
    }
    if (*request->index_variable)
        hp_strings_take(&overrides,
                        hp_format("%s=%zu", request->index_variable, request->first_index + run->index));
    start.login_is_new = run->named_at != 0 && run->name->logged_in_at >= run->named_at;
    start.overrides = overrides.at;
    start.n_overrides = overrides.count;
    start.argv = argv.at;
    start.n_argv = argv.count;
    start.environment = environment.at;
    start.n_environment = environment.count;
    start.deadline = deadline_of(run);
    start.window = run->call->window;
    start.is_task = request->is_task;
    start.has_stdin = request->has_stdin || hp_is_copy(run->call);
    start.sweep_all = !request->ssh_form || request->launcher_daemon;
    start.launcher_daemon = request->launcher_daemon;
    start.kill_grace = settings->kill_grace;
    start.silence_limit = hp_settings_silence_limit(settings);
    start.ends_when_cut_off = settings->lost_after > 0 || request->is_task || request->launcher_daemon;
    start.raise_limits = (char *)settings->raise_limits;
    start.traits = hp_is_root(member) ? request->traits : NULL;
    start.limits = request->passes_limits && !hp_is_root(member) ? request->traits : NULL;
    start.sent_at = run->sent_at = member->origin->node->clock;
    start.launch = run->call->launch;
    start.program = request->program;
    start.origin = hp_format("%s:%" PRIu32, member->origin->node->host, member->origin->node->pid);
    start.levels = hp_run_levels(run);
    start.wants_usage = request->wants_usage || start.levels != 0;
    start.syslog_for = settings->syslog && start.launch != 0 ? member->origin->node->host : "";

    note_start(run);
    struct hp_frame frame = hp_message_frame(run->id, HP_MESSAGE(START, start, &start));
    frame.offset = ++run->attempt;
    hp_member_send(member, &frame);
    free(start.origin);
    free(start.first_input.data);
    hp_strings_free(&argv);
    hp_strings_free(&environment);
    hp_strings_free(&overrides);
}
