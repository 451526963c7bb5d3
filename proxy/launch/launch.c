#include "proxy/launch/launch.h"

#include <stdio.h>
#include <stdlib.h>

#include "proxy/display.h"
#include "proxy/fatal.h"
#include "proxy/launch/private.h"
#include "proxy/outlet.h"
#include "proxy/signals.h"
#include "proxy/trace/words.h"
#include "system/os.h"

struct speaker {
    struct hp_launch *launch;
    size_t host;
    bool out_of_turn; /* It has spoken for another host's rank, or been ready twice. */
};

static int decide(struct hp_launch *launch, struct hp_error *error)
{
    const struct hp_launch_options *options = launch->options;
    struct hp_buffer report = { 0 };

    if (hp_placement_decide(&launch->placement, error) < 0)
        return -1;
    if (launch->placement.warning && !options->dry_run)
        hp_say("%s", launch->placement.warning);
    if (options->dry_run || options->report_bindings)
        hp_placement_report(&launch->placement, launch->line->json, &report, error);
    if (error->code != HP__CODE__NONE) /* Half a rankfile could be taken for a whole one. */
        hp_buffer_free(&report);
    if (options->dry_run) {
        launch->stage = HP_ONLY_SHOWN;
        fputs(hp_buffer_text(&report), stdout);
    } else {
        hp_outlet_queue(HP_STDERR, report.bytes, report.length);
    }
    hp_buffer_free(&report);
    return error->code == HP__CODE__NONE ? 0 : -1;
}

static void check_programs(struct hp_launch *launch)
{
    const struct hp_strings *hosts = &launch->line->hosts;
    int32_t *numbers = hp_launch_number_hosts(&launch->placement, &(size_t){ 0 });

    for (size_t i = 0; i < hosts->count; i++)
        if (launch->hosts[i].missing && numbers[launch->hosts[i].place] >= 0)
            hp_launch_fail(launch, "on %s, %s; no rank has started", hosts->at[i],
                           launch->hosts[i].missing->why);
    free(numbers);
}

static void begin(struct hp_launch *launch)
{
    struct hp_error error = { 0 };

    if (launch->placement.needs_topologies && decide(launch, &error) < 0)
        hp_launch_fail(launch, "%s", error.why);
    if (!launch->placement.needs_topologies)
        hp_placement_unite(&launch->placement);
    if (!launch->failed && launch->stage == HP_PREPARING)
        check_programs(launch);
    if (launch->failed || launch->stage == HP_ONLY_SHOWN)
        return;
    launch->stage = HP_RUNNING;
    hp_launch_send_plan(launch);
    hp_launch_open_streams(launch);
}

static void take_ready(struct hp_launch *launch, size_t host, const Hp__Ready *ready)
{
    struct hp_error error = { 0 };

    launch->hosts[host].ready = true;
    hp_placement_identify(&launch->placement, launch->hosts[host].place, ready->identity);
    if (ready->missing)
        launch->hosts[host].missing = hp_message_copy(ready->missing);
    if (ready->failure)
        hp_launch_fail(launch, "cannot read the topology of %s: %s", launch->line->hosts.at[host],
                       ready->failure->why);
    else if (launch->placement.needs_topologies &&
             hp_placement_learn(&launch->placement, host, ready->topology.data, ready->topology.len, &error) <
                 0)
        hp_launch_fail(launch, "%s", error.why);
    if (++launch->ready == launch->line->hosts.count && !launch->failed && !launch->interrupted)
        begin(launch);
}

static bool runs_rank(const struct speaker *speaker, uint64_t rank)
{
    const struct hp_launch *launch = speaker->launch;

    return launch->stage == HP_RUNNING && rank < launch->placement.rank_count &&
           launch->placement.ranks[rank].host == launch->hosts[speaker->host].place;
}

static bool may_say(const struct speaker *speaker, const Hp__Message *message)
{
    if (!message) /* Credit for stdin. */
        return runs_rank(speaker, 0);
    if (message->body_case == HP__MESSAGE__BODY_READY)
        return !speaker->launch->hosts[speaker->host].ready;
    return message->body_case != HP__MESSAGE__BODY_RANK_FAILURE ||
           runs_rank(speaker, message->rank_failure->rank);
}

static void take_word(void *context, const struct hp_frame *frame, const Hp__Message *message)
{
    struct speaker *speaker = context;
    struct hp_launch *launch = speaker->launch;
    const char *host = launch->line->hosts.at[speaker->host];
    struct hp_error error = { 0 };

    if (!may_say(speaker, message)) {
        speaker->out_of_turn = true;
    } else if (!message) {
        launch->inlet.limit = frame->offset + HP_RANK_INPUT_WINDOW;
    } else if (message->body_case == HP__MESSAGE__BODY_READY) {
        take_ready(launch, speaker->host, message->ready);
    } else if (message->body_case == HP__MESSAGE__BODY_RANK_FAILURE) {
        hp_launch_take_rank_failure(launch, speaker->host, message->rank_failure);
    } else if (message->body_case == HP__MESSAGE__BODY_KILLED) {
        launch->hosts[speaker->host].killed = true;
    } else if (message->body_case == HP__MESSAGE__BODY_NOTICE) {
        if (!launch->warned)
            hp_say("on %s, %s; the ranks run without that", host, message->notice->text);
        launch->warned = true;
    } else if (hp_meeting_receive(&launch->meeting, host, message, &launch->broadcast, &error) < 0) {
        hp_launch_fail(launch, "%s", error.why);
    }
}

static void take_output(void *context, const struct hp_frame *frame, const Hp__Message *message)
{
    struct speaker *speaker = context;

    if (!message && frame->stream <= HP_STDERR && runs_rank(speaker, frame->id))
        hp_launch_take_output(speaker->launch, frame);
    else if (message && message->body_case == HP__MESSAGE__BODY_DONE)
        hp_launch_host_is_done(speaker->launch, speaker->host);
    else
        speaker->out_of_turn = true;
}

static void on_output(void *context, size_t host, enum hp_stream stream, const uint8_t *bytes, size_t length)
{
    struct hp_launch *launch = context;
    struct hp_buffer *unread = &launch->hosts[host].unread[stream];
    struct speaker speaker = { .launch = launch, .host = host };

    hp_buffer_add(unread, bytes, length);
    if (hp_wire_read(unread, stream == HP_STDOUT ? take_word : take_output, &speaker) < 0 ||
        speaker.out_of_turn)
        hp_launch_fail(launch, "the agent on %s sent what is not hproxy's protocol",
                       launch->line->hosts.at[host]);
    hp_buffer_shrink(unread);
}

static void tend(void *context, struct hp_call *call, struct hp_wait *wait)
{
    struct hp_launch *launch = context;

    wait->deadline = HP_NEVER;
    hp_launch_tend_streams(launch, wait);
    hp_launch_tend_ending(launch, call, wait);
    hp_call_send(call, launch->broadcast.bytes, launch->broadcast.length);
    hp_buffer_free(&launch->broadcast);
    if (launch->stage == HP_ONLY_SHOWN || launch->done == launch->line->hosts.count)
        hp_call_end_input(call);
}

/* Where the ranks are placed already, a host that has none need not even be up. */
static void choose_hosts(struct hp_launch *launch, struct hp_strings *names)
{
    const struct hp_placement *placement = &launch->placement;
    int32_t *numbers = placement->needs_topologies ? NULL : hp_launch_number_hosts(placement, &(size_t){ 0 });

    launch->hosts = hp_alloc(placement->hosts.count * sizeof *launch->hosts);
    for (size_t place = 0; place < placement->hosts.count; place++) {
        if (numbers && numbers[place] < 0)
            continue;
        launch->hosts[names->count].place = place;
        hp_strings_add(names, placement->hosts.at[place]);
    }
    free(numbers);
}

/* The program and its variables go in the Setup, which crosses each link once. */
static void describe_call(struct hp_command_line *line)
{
    hp_strings_free(&line->words);
    hp_strings_add(&line->words, "launch");
    hp_strings_free(&line->env);
    hp_place_pass_view(line);
    line->action = HP_TASK;
    line->passes_limits = true;
    line->index_variable = HP_PLACE_VARIABLE;
}

static int call_hosts(struct hp_launch *launch, struct hp_command_line *line)
{
    const struct hp_listener listener = {
        .context = launch,
        .output = on_output,
        .result = hp_launch_take_result,
        .signal = hp_launch_take_signal,
        .tend = tend,
        .saved_trace = &launch->trace,
        .gives_input = true,
        .only_stderr_waits = true,
    };

    choose_hosts(launch, &line->hosts);
    hp_launch_send_setup(launch, &line->words, &line->env);
    char *program = launch->options->dry_run ? NULL : hp_program_words(&line->words, true);
    line->program = program;
    describe_call(line);
    hp_signals_want_stop();
    launch->due = line->config.settings.timeout > 0 ? hp_clock() + line->config.settings.timeout : HP_NEVER;
    int status = hp_call(line, &listener);
    hp_launch_tell_killed(launch);
    for (size_t i = 0; i < line->hosts.count; i++) {
        hp_buffer_free(&launch->hosts[i].unread[HP_STDOUT]);
        hp_buffer_free(&launch->hosts[i].unread[HP_STDERR]);
        hp_message_free(launch->hosts[i].missing);
    }
    free(launch->hosts);
    free(program);
    hp_launch_close_streams(launch);
    hp_meeting_close(&launch->meeting);
    hp_buffer_free(&launch->broadcast);
    hp_buffer_free(&launch->signals);
    return status;
}

int hp_launch(struct hp_command_line *line, const struct hp_launch_options *options)
{
    struct hp_launch launch = { .line = line, .options = options, .stop_at = HP_NEVER };
    struct hp_error error = { 0 };
    int own_status = 0;

    if (hp_placement_open(&launch.placement, &options->place, &error) < 0 ||
        (!launch.placement.needs_topologies && decide(&launch, &error) < 0))
        hp_launch_fail(&launch, "%s", error.why);
    else if (launch.stage == HP_PREPARING)
        own_status = call_hosts(&launch, line);
    hp_placement_close(&launch.placement);
    int status = hp_launch_conclude(&launch);
    return own_status != 0 ? own_status : status;
}
