#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "proxy/fatal.h"
#include "proxy/options.h"
#include "proxy/report/page.h"
#include "proxy/status_json.h"
#include "proxy/trace/document.h"
#include "proxy/trace/fetch.h"
#include "proxy/trace/launches.h"
#include "proxy/view/json.h"
#include "proxy/view/output_file.h"
#include "proxy/view/rates.h"
#include "system/os.h"

enum { LAUNCHES_SEARCHED = 20, BETWEEN_SAMPLES_US = 500000 };

static bool names_a_trace(const char *word)
{
    struct stat file;

    return hp_matches_any("*.json", word) ||
           (*word != '@' && stat(word, &file) == 0 && !S_ISDIR(file.st_mode)) ||
           (*word == '/' || *word == '.');
}

/* The latest that failed, which is what reports are sent about; and the latest of all. */
static json_t *launches_to_draw(const json_t *document)
{
    json_t *all = hp_launches_of_all(document), *chosen = json_array();
    size_t count = json_array_size(all), failed = count;

    while (failed > 0 && hp_fate_count(json_array_get(all, failed - 1), HP_FAILED) == 0)
        failed--;
    if (failed > 0)
        json_array_append(chosen, json_array_get(all, failed - 1));
    if (failed < count)
        json_array_append(chosen, json_array_get(all, count - 1));
    json_decref(all);
    return chosen;
}

/* That of the launch's origin, or else the first. NULL if there is none. */
static const Hp__Status *tree_of(const struct hp_origins *origins, const json_t *launch)
{
    for (size_t i = 0; i < origins->count; i++)
        if (strcmp(origins->at[i].name, hp_text_at(json_array_get(launch, 0), "origin")) == 0)
            return origins->at[i].tree;
    return origins->count > 0 ? origins->at[0].tree : NULL;
}

/* Takes two samples, for the rates, and has the tree's links measured. */
static struct hp_readings look_at_hosts(const struct hp_command_line *line, json_t *document,
                                        const json_t *launch)
{
    struct hp_readings before = hp_readings_take_all(line, HP_WITH_NODES), now = { 0 };
    struct hp_strings answered = { 0 };

    if (before.count == 0)
        hp_fatal("no agent is running on %s; name the hosts, or a saved trace that `hproxy trace` lists",
                 hp_host_name());
    for (size_t i = 0; i < before.count; i++)
        if (before.at[i]->sample)
            hp_strings_add(&answered, before.at[i]->host);
        else
            hp_readings_add(&now, hp_message_copy(before.at[i]));
    usleep(BETWEEN_SAMPLES_US);
    struct hp_origins origins = hp_origins_find(line);
    hp_readings_take(&now, line, &origins, &answered, HP_WITH_NODES);
    hp_readings_sort(&before);
    hp_readings_sort(&now);
    hp_rates_derive(&now, &before);
    json_object_set_new(document, "tree", hp_status_json(tree_of(&origins, launch)));
    hp_origins_free(&origins);
    hp_strings_free(&answered);
    hp_readings_free(&before);
    return now;
}

static int report_main(struct hp_command_line *line)
{
    const char *word = line->words.count > 0 ? line->words.at[0] : "", *output = hp_option(line, "--output");
    bool is_id = hp_is_launch_id(word);
    struct hp_report report = { .source = !is_id && names_a_trace(word) ? word : NULL };

    if (line->words.count > 1)
        hp_fatal("`hproxy report` takes one list of hosts, one command's number, or one saved trace");
    if (!output && !line->json && isatty(STDOUT_FILENO))
        hp_fatal("`hproxy report` writes HTML; name its file with -o FILE");
    if (*word && !is_id && !report.source)
        hp_command_line_take_hosts(line, word);
    json_t *document = is_id || report.source ? hp_document_named(line, word)
                                              : hp_document_fetch_latest(line, LAUNCHES_SEARCHED);
    json_t *launches = launches_to_draw(document);
    if (!report.source)
        report.readings = look_at_hosts(line, document, json_array_get(launches, 0));
    report.document = document;
    report.launches = launches;
    hp_output_file_begin(output);
    if (line->json) {
        json_object_set_new(document, "hosts", hp_readings_json(&report.readings));
        hp_document_write(document, stdout);
    } else {
        hp_report_page(&report);
    }
    hp_output_file_end();
    hp_readings_free(&report.readings);
    json_decref(launches);
    json_decref(document);
    return 0;
}

const struct hp_subcommand hp_report_subcommand = {
    .name = "report",
    .arguments = "[HOSTS | ID | TRACE]",
    .summary = "a launch, the tree and the nodes, as one HTML file",
    .details = "ID is a number that `hproxy trace` lists, and TRACE a saved trace's file.",
    .words = HP_SOME_WORDS,
    .options =
        (const struct hp_option[]){
            { .name = "--output", .value = "FILE", .help = "write it there, not on stdout", .aliases = "-o" },
            HP_JSON_OPTION,
            HP_WAIT_OPTION,
            { 0 } },
    .ssh_letters = "lpiJF46Cq",
    .main = report_main,
};
