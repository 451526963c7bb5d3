/* What is wrong, in words, before any drawing. */
#include <stdlib.h>

#include "proxy/report/html.h"
#include "proxy/report/page.h"
#include "proxy/trace/document.h"
#include "proxy/view/marks.h"
#include "proxy/words.h"

enum { MOST_OF_A_KIND = 4 };

static void put_rest(size_t count, enum hp_fate fate, const char *what)
{
    if (count > MOST_OF_A_KIND)
        hp_html("<li class=%s>and %zu more %s\n", hp_fate_name(fate), count - MOST_OF_A_KIND, what);
}

static void put_command(const json_t *command, enum hp_fate fate)
{
    const json_t *straggler = json_object_get(command, "straggler");

    hp_html("<li class=%s><b>%s</b> ", hp_fate_name(fate), hp_text_at(command, "host"));
    if (fate == HP_FAILED)
        hp_html("failed in <b>%s</b>: %s\n", hp_text_at(command, "phase"), hp_text_at(command, "ending"));
    else
        hp_html("was slow: <b>%s</b> took %s, where most took %s\n", hp_text_at(straggler, "phase"),
                hp_span(hp_number_at(straggler, "took_us")).text,
                hp_span(hp_number_at(straggler, "usual_us")).text);
}

static size_t put_commands(const json_t *launches, enum hp_fate fate)
{
    size_t count = 0;

    for (size_t i = 0; i < json_array_size(launches); i++) {
        const json_t *launch = json_array_get(launches, i);
        for (size_t j = 0; j < json_array_size(launch); j++)
            if (hp_fate_of(json_array_get(launch, j)) == fate && count++ < MOST_OF_A_KIND)
                put_command(json_array_get(launch, j), fate);
    }
    put_rest(count, fate, fate == HP_FAILED ? "failed" : "slow");
    return count;
}

static size_t put_marked_hosts(const struct hp_readings *readings, bool grave)
{
    enum hp_fate fate = grave ? HP_FAILED : HP_STRAGGLED;
    size_t count = 0;

    for (size_t i = 0; i < readings->count; i++) {
        unsigned marks = hp_host_marks(readings->at[i]);
        if (marks == 0 || ((marks & HP_GRAVE_MARKS) != 0) != grave || count++ >= MOST_OF_A_KIND)
            continue;
        char *note = hp_host_note(readings->at[i]);
        hp_html("<li class=%s><b>%s</b> now: %s\n", hp_fate_name(fate), readings->at[i]->host, note);
        free(note);
    }
    put_rest(count, fate, "marked under Nodes");
    return count;
}

void hp_report_findings(const struct hp_report *report)
{
    const char *error = hp_text_at(report->document, "error");

    hp_html("<ul class=findings>\n");
    size_t count = put_commands(report->launches, HP_FAILED);
    if (count == 0 && *error) {
        hp_html("<li class=failed>%s\n", error);
        count++;
    }
    count += put_marked_hosts(&report->readings, true);
    count += put_commands(report->launches, HP_STRAGGLED);
    count += put_marked_hosts(&report->readings, false);
    if (count == 0)
        hp_html("<li>No failure, no straggler, and nothing amiss.\n");
    hp_html("</ul>\n");
}
