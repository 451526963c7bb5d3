#include "proxy/report/page.h"

#include <stdio.h>
#include <string.h>

#include "proxy/report/html.h"
#include "proxy/trace/document.h"
#include "proxy/trace/launches.h"
#include "proxy/words.h"

enum { MOST_EVENTS = 1000 };

enum hp_fate hp_fate_of(const json_t *command)
{
    if (!hp_matches_any("ok,running", hp_text_at(command, "state")))
        return HP_FAILED;
    return json_is_object(json_object_get(command, "straggler")) ? HP_STRAGGLED : HP_FINE;
}

const char *hp_fate_name(enum hp_fate fate)
{
    return (const char *[]){ "failed", "slow", "fine" }[fate];
}

size_t hp_fate_count(const json_t *launch, enum hp_fate fate)
{
    size_t count = 0;

    for (size_t i = 0; i < json_array_size(launch); i++)
        count += hp_fate_of(json_array_get(launch, i)) == fate;
    return count;
}

static void put_head(const struct hp_report *report)
{
    const char *host = hp_text_at(report->document, "host");

    hp_html("<!DOCTYPE html>\n<html lang=en><meta charset=utf-8>\n"
            "<meta http-equiv=Content-Security-Policy content=\"default-src 'none'; style-src "
            "'unsafe-inline'\">\n"
            "<meta name=viewport content=\"width=device-width\">\n<title>hproxy on %s</title>\n",
            host);
    printf("<style>\n%s</style>\n", hp_report_style);
    hp_html("<h1>hproxy on %s</h1>\n<p>%s, hproxy %s", host,
            hp_date(hp_number_at(report->document, "time_us")).text, hp_text_at(report->document, "version"));
    if (report->source)
        hp_html(", from the saved trace %s", basename(report->source));
    hp_html("</p>\n");
}

/* What the agents noted of the hosts that failed or straggled, for whoever is to find the cause. */
static void put_events(const json_t *document, const json_t *launch)
{
    const json_t *events = json_object_get(document, "events");
    json_t *troubled = json_object();
    size_t count = 0;

    for (size_t i = 0; i < json_array_size(launch); i++)
        if (hp_fate_of(json_array_get(launch, i)) != HP_FINE)
            json_object_set(troubled, hp_text_at(json_array_get(launch, i), "host"),
                            json_array_get(launch, i));
    for (size_t i = 0; i < json_array_size(events) && count < MOST_EVENTS; i++) {
        const json_t *event = json_array_get(events, i),
                     *command = json_object_get(troubled, hp_text_at(event, "host"));
        hp_time time = hp_number_at(event, "time_us") - hp_number_at(command, "began_us");
        if (!command || time < -HP_MILLISECOND || time > hp_number_at(command, "length_us") + HP_MILLISECOND)
            continue;
        if (count++ == 0)
            hp_html("<details><summary>What happened on the hosts that are "
                    "marked</summary>\n<table><tr><th>Host<th>ms<th class=text>Event\n");
        hp_html("<tr><td>%s<td>%.1f<td class=text>%s\n", hp_text_at(event, "host"),
                hp_seconds(HP_MAX(time, 0)) * 1000, hp_text_at(event, "text"));
    }
    if (count > 0)
        hp_html("</table>%s</details>\n",
                count == MOST_EVENTS ? "The rest is left out; hproxy trace has it." : "");
    json_decref(troubled);
}

void hp_report_page(const struct hp_report *report)
{
    put_head(report);
    hp_report_findings(report);
    for (size_t i = 0; i < json_array_size(report->launches); i++) {
        hp_report_timeline(json_array_get(report->launches, i));
        put_events(hp_launch_home(report->document, json_array_get(report->launches, i)),
                   json_array_get(report->launches, i));
    }
    hp_report_tree(report);
    if (report->readings.count > 0)
        hp_report_nodes(&report->readings);
    hp_html("</html>\n");
}
