#include "proxy/doctor/exam.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "proxy/doctor/by_ssh.h"
#include "proxy/survey.h"
#include "system/os.h"

#define PATIENCE "30s"
#define TCP_OPENS_WITHIN (2 * HP_SECOND)
#define RDMA_IS_TRIED_WITHIN (10 * HP_SECOND)
#define LOOK_EVERY (100 * HP_MILLISECOND)

static const char probe[] = {
#include "proxy/doctor/probe.sh.bytes"
};

/* One call, to some of the patients. */
struct round {
    struct hp_command_line line;
    struct hp_patient **patients; /* One for each of line.hosts. */
    hp_time began_at;
    const char *script; /* NULL once it has been sent. */
};

typedef bool patient_test(const struct hp_patient *patient);

static struct round round_new(struct hp_exam *exam, enum hp_action action, patient_test *takes_part)
{
    struct round round = { .line = *exam->line, .began_at = hp_clock() };

    round.line.action = action;
    round.line.hosts = round.line.words = (struct hp_strings){ 0 };
    round.patients = hp_alloc(exam->count * sizeof(struct hp_patient *));
    for (size_t i = 0; i < exam->count; i++) {
        if (!takes_part(&exam->patients[i]))
            continue;
        round.patients[round.line.hosts.count] = &exam->patients[i];
        hp_strings_add(&round.line.hosts, exam->line->hosts.at[i]);
    }
    return round;
}

static void round_free(struct round *round)
{
    hp_strings_free(&round->line.hosts);
    hp_strings_free(&round->line.words);
    free(round->patients);
}

static bool is_anyone(const struct hp_patient *patient)
{
    return patient != NULL;
}

static bool has_agent(const struct hp_patient *patient)
{
    return patient->login.code == HP__CODE__NONE && patient->no_agent.code == HP__CODE__NONE;
}

static bool lacks_agent(const struct hp_patient *patient)
{
    return patient->no_agent.code != HP__CODE__NONE;
}

static void take_login(void *context, size_t host, const Hp__Result *result)
{
    const struct round *round = context;
    struct hp_patient *patient = round->patients[host];
    Hp__Code code = result->failure ? result->failure->code : HP__CODE__NONE;

    if (code == HP__CODE__NO_AGENT || code == HP__CODE__LOCAL || code == HP__CODE__ORIGIN_LOST)
        patient->no_agent = hp_error_unpack(result->failure);
    else if (result->failure)
        patient->login = hp_error_unpack(result->failure);
    else
        patient->login_time = hp_clock() - round->began_at;
}

/* Anew, since an agent that is already up would hide that the next login will fail. */
static void log_in(struct hp_exam *exam)
{
    struct round round = round_new(exam, HP_UP, is_anyone);

    round.line.fresh_login = true;
    hp_call(&round.line, &(struct hp_listener){ .context = &round, .result = take_login });
    round_free(&round);
}

static void assign(struct hp_buffer *script, const char *name, const char *value)
{
    hp_buffer_add_text(script, name);
    hp_buffer_add_text(script, "=");
    hp_quote(script, value ? value : "");
    hp_buffer_add_text(script, "\n");
}

/* The caller frees. One that has been removed has a name only in the shell's memory. */
static char *current_directory(void)
{
    char *directory = getcwd(NULL, 0);
    const char *remembered = getenv("PWD");

    return directory ? directory : hp_strdup(remembered ? remembered : "");
}

/* The caller frees. */
static char *make_script(const struct hp_exam *exam)
{
    const char *name = exam->program ? exam->program : "";
    char *directory = current_directory(), *port = hp_format("%u", exam->here.port);
    bool is_relative = *directory && *name != '/' && strchr(name, '/');
    char *program =
        is_relative ? hp_format("%s/%s", directory, name + (hp_after(name, "./") ? 2 : 0)) : hp_strdup(name);
    char *addresses = hp_join(exam->here.addresses.at, exam->here.addresses.count, " ");
    struct hp_buffer script = { 0 };

    assign(&script, "marker", HP_PROBE_MARKER);
    assign(&script, "directory", directory);
    assign(&script, "program", program);
    assign(&script, "caller_path", getenv("PATH"));
    assign(&script, "caller_libraries", getenv("LD_LIBRARY_PATH"));
    assign(&script, "caller_name", exam->here.name);
    assign(&script, "caller_addresses", addresses);
    assign(&script, "caller_port", port);
    hp_buffer_add(&script, probe, sizeof probe);
    free(addresses);
    free(program);
    free(port);
    free(directory);
    return hp_buffer_text(&script);
}

static double time_of_day(void)
{
    return hp_seconds(hp_wall_time(hp_clock()));
}

static void send_script(void *context, struct hp_call *call, struct hp_wait *wait)
{
    struct round *round = context;

    (void)wait;
    if (!round->script)
        return;
    hp_call_send(call, round->script, strlen(round->script));
    hp_call_end_input(call);
    round->script = NULL;
}

static void take_output(void *context, size_t host, enum hp_stream stream, const uint8_t *bytes,
                        size_t length)
{
    hp_transcript_add(&((struct round *)context)->patients[host]->probe, stream, bytes, length,
                      time_of_day());
}

static void take_end(void *context, size_t host, const Hp__Result *result)
{
    struct hp_patient *patient = ((struct round *)context)->patients[host];
    /* Without an agent, this was the login too. */
    bool was_kept_out = lacks_agent(patient) && !patient->probe.begun;

    hp_transcript_end(&patient->probe);
    if (result->failure)
        *(was_kept_out ? &patient->login : &patient->probe_failure) = hp_error_unpack(result->failure);
    patient->probed = patient->login.code == HP__CODE__NONE;
}

static void run_probe(struct hp_exam *exam, const char *script, bool by_ssh)
{
    struct round round = round_new(exam, HP_RUN, by_ssh ? lacks_agent : has_agent);
    const struct hp_listener listener = {
        .context = &round, .output = take_output, .result = take_end, .tend = send_script, .gives_input = true
    };

    round.script = script;
    round.line.program = "(doctor)";
    hp_strings_add(&round.line.words, "exec /bin/sh");
    for (size_t i = 0; i < round.line.hosts.count; i++)
        round.patients[i]->probe.asked_at = time_of_day();
    if (by_ssh)
        hp_run_by_ssh(&round.line, script, &listener);
    else if (round.line.hosts.count > 0)
        hp_call(&round.line, &listener);
    round_free(&round);
}

static int compare_links(const void *left, const void *right)
{
    return strcmp((*(Hp__Status__Host *const *)left)->host, (*(Hp__Status__Host *const *)right)->host);
}

/* The tree's hosts must be sorted. */
static const Hp__Status__Host *find_link(const Hp__Status *tree, char *host)
{
    const Hp__Status__Host *wanted = &(Hp__Status__Host){ .host = host };
    Hp__Status__Host **found =
        bsearch(&wanted, tree->hosts, tree->n_hosts, sizeof(Hp__Status__Host *), compare_links);

    return found ? *found : NULL;
}

bool hp_link_falls_short(const struct hp_patient *patient, enum hp_transport wanted)
{
    const uint8_t *merit = patient->exam->line->config.settings.transport.merit;

    for (enum hp_transport used = HP_RDMA; patient->link && used <= HP_SSH; used++)
        if (strcmp(patient->link->transport, hp_transport_name(used)) == 0)
            return merit[used] < merit[wanted];
    return false;
}

static hp_time time_to_settle(const struct hp_patient *patient)
{
    if (hp_link_falls_short(patient, HP_RDMA) && patient->link->has_rdma && !*patient->link->no_rdma)
        return RDMA_IS_TRIED_WITHIN;
    return hp_link_falls_short(patient, HP_TCP) ? TCP_OPENS_WITHIN : 0;
}

/* Returns how long it is worth waiting, in all, for a better picture. */
static hp_time look_at_links(struct hp_exam *exam)
{
    hp_time patience = 0;

    hp_message_free(exam->tree);
    exam->tree = hp_survey_tree(exam->line);
    bool has_links = exam->tree && exam->tree->n_hosts > 0;
    if (has_links)
        qsort(exam->tree->hosts, exam->tree->n_hosts, sizeof(Hp__Status__Host *), compare_links);
    for (size_t i = 0; i < exam->count; i++) {
        struct hp_patient *patient = &exam->patients[i];
        patient->link =
            has_links && has_agent(patient) ? find_link(exam->tree, exam->line->hosts.at[i]) : NULL;
        patience = HP_MAX(patience, time_to_settle(patient));
    }
    return patience;
}

/* A new link starts on whatever opens first, and moves to a better transport a little later. */
static void await_links(struct hp_exam *exam)
{
    hp_time began_at = hp_clock();

    while (began_at + look_at_links(exam) > hp_clock())
        poll(NULL, 0, hp_poll_timeout(hp_clock() + LOOK_EVERY));
}

static bool can_show_ports(const struct hp_patient *patient)
{
    return has_agent(patient) && hp_fact(&patient->probe, "rdma-device");
}

static void review_fabric(struct hp_exam *exam)
{
    struct round round = round_new(exam, HP_TASK, can_show_ports);
    struct hp_fabric_review *reviews = round.line.hosts.count > 0 ? hp_fabric_review(&round.line) : NULL;

    for (size_t i = 0; reviews && i < round.line.hosts.count; i++)
        round.patients[i]->fabric = reviews[i];
    free(reviews);
    round_free(&round);
}

/* A launch waits for as long as a host may still come. Somebody who asks what is wrong wants an answer. */
static void limit_by_default(struct hp_config *config, const char *setting)
{
    hp_config_choose(config, setting, PATIENCE, "doctor");
    hp_config_complete(config);
}

void hp_exam_conduct(struct hp_exam *exam)
{
    struct hp_config *config = &exam->line->config;
    bool any_agent = false;

    exam->count = exam->line->hosts.count;
    exam->patients = hp_alloc(exam->count * sizeof *exam->patients);
    for (size_t i = 0; i < exam->count; i++)
        exam->patients[i].exam = exam;
    limit_by_default(config, "start-timeout");
    log_in(exam);

    limit_by_default(config, "timeout");
    hp_home_base_open(&exam->here, &config->settings);
    char *script = make_script(exam);
    run_probe(exam, script, false);
    if (hp_settings_allow_ssh(&config->settings))
        run_probe(exam, script, true);
    free(script);

    for (size_t i = 0; i < exam->count; i++) {
        hp_census_add(&exam->census, &exam->patients[i].probe);
        any_agent |= has_agent(&exam->patients[i]);
    }
    review_fabric(exam);
    if (any_agent)
        await_links(exam);
}

void hp_exam_free(struct hp_exam *exam)
{
    for (size_t i = 0; i < exam->count; i++) {
        hp_transcript_free(&exam->patients[i].probe);
        free(exam->patients[i].fabric.answer);
    }
    free(exam->patients);
    hp_census_free(&exam->census);
    hp_home_base_close(&exam->here);
    hp_message_free(exam->tree);
}
