#include <stdlib.h>
#include <string.h>

#include "protocol/trace/topic.h"
#include "proxy/fatal.h"
#include "proxy/options.h"
#include "proxy/trace/document.h"
#include "proxy/trace/fetch.h"
#include "proxy/trace/follow.h"
#include "proxy/trace/saved.h"
#include "proxy/trace/views.h"
#include "system/os.h"

enum { USUALLY_LISTED = 20, FAILURES_LISTED = 10 };

static const struct hp_option options[] = {
    { .name = "--last", .value = "N", .help = "list so many commands, not 20" },
    { .name = "--follow", .help = "show events as they happen" },
    HP_JSON_OPTION,
    { .name = "--perfetto", .help = "in the Trace Event format, for Perfetto" },
    { 0 },
};

static int follow(struct hp_command_line *line)
{
    if (line->words.count > 0 || hp_option(line, "--perfetto") || hp_option(line, "--last"))
        hp_fatal("--follow shows all that happens from now on, and goes only with --json and -v");
    return hp_follow(line);
}

static void list_failures(const struct hp_settings *settings)
{
    struct hp_strings paths = hp_saved_traces(settings);
    size_t first = paths.count - HP_MIN(paths.count, FAILURES_LISTED);

    if (paths.count > 0)
        printf("\nThe latest of %zu saved failure%s; `hproxy trace FILE` shows one:\n", paths.count,
               hp_plural(paths.count));
    for (size_t i = first; i < paths.count; i++) {
        json_t *document = hp_document_load(paths.at[i], &(struct hp_error){ 0 });
        char *error = hp_make_printable(hp_strdup(hp_text_at(document, "error")));
        if (document)
            printf("%s\n    %s\n", hp_make_printable(paths.at[i]), error);
        free(error);
        json_decref(document);
    }
    hp_strings_free(&paths);
}

static int trace_main(struct hp_command_line *line)
{
    uint32_t last = hp_option_count(line, "--last"), levels = line->config.settings.verbose;

    if (hp_option(line, "--follow"))
        return follow(line);
    if (line->words.count > 1)
        hp_fatal("`hproxy trace` takes one command's id, or one file");
    if (line->json && hp_option(line, "--perfetto"))
        hp_fatal("--json cannot be used with --perfetto; choose one");
    last = last ? last : USUALLY_LISTED;
    json_t *document = line->words.count > 0 ? hp_document_named(line, line->words.at[0])
                                             : hp_document_fetch_latest(line, last);
    if (levels == 0)
        hp_levels_parse("1", &levels);
    if (line->json) {
        hp_document_write(document, stdout);
    } else if (hp_option(line, "--perfetto")) {
        hp_view_perfetto(document);
    } else if (line->words.count > 0) {
        hp_view_timeline(document, levels);
    } else {
        if (!hp_view_launches(document, last))
            printf("no agent on %s remembers a command\n", hp_host_name());
        list_failures(&line->config.settings);
    }
    json_decref(document);
    return 0;
}

const struct hp_subcommand hp_trace_subcommand = {
    .name = "trace",
    .arguments = "[ID | FILE]",
    .summary = "recent commands and failures, or one's timeline",
    .details = "-vv, -vvv and --verbose=ssh=3 add detail, which is always recorded.",
    .words = HP_SOME_WORDS,
    .options = options,
    .main = trace_main,
};
