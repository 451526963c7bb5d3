/* The tree, from left to right. Each host's card describes the link to its parent. */
#include <stdlib.h>
#include <string.h>

#include "proxy/hosts/hosts.h"
#include "proxy/report/html.h"
#include "proxy/report/page.h"
#include "proxy/trace/document.h"
#include "proxy/words.h"

enum { MOST_LEAVES_IN_A_COLUMN = 4 };

struct drawing {
    const json_t *hosts; /* Depth first. */
    json_t *commands;    /* By host, its command in the first launch. */
};

static int64_t depth_at(const struct drawing *drawing, size_t index)
{
    return hp_number_at(json_array_get(drawing->hosts, index), "depth");
}

static void put_card(const struct drawing *drawing, size_t index)
{
    const json_t *host = json_array_get(drawing->hosts, index);
    const json_t *command = json_object_get(drawing->commands, hp_text_at(host, "host"));
    const char *state = hp_text_at(host, "state"), *transport = hp_text_at(host, "transport");
    enum hp_fate fate = hp_matches_any("suspect,stalled", state) ? HP_FAILED
                        : command                                ? hp_fate_of(command)
                                                                 : HP_FINE;

    hp_html("<div class=\"host %s\"><b>%s</b><span class=via title=\"%s\">%s</span>", hp_fate_name(fate),
            hp_text_at(host, "host"), transport, transport);
    if (strcmp(state, "up") != 0)
        hp_html(" %s", state);
    if (json_is_integer(json_object_get(host, "rtt_us")))
        hp_html(" <span>%s</span> <em>↓%s ↑%s</em>", hp_span(hp_number_at(host, "rtt_us")).text,
                hp_size((double)hp_number_at(host, "sent")).text,
                hp_size((double)hp_number_at(host, "received")).text);
    hp_html("</div>\n");
}

/* The index after the host at `index` and all below it. */
static size_t after_subtree(const struct drawing *drawing, size_t index)
{
    size_t end = index + 1;

    while (end < json_array_size(drawing->hosts) && depth_at(drawing, end) > depth_at(drawing, index))
        end++;
    return end;
}

static int compare_names(const void *left, const void *right, void *hosts)
{
    return strverscmp(hp_text_at(json_array_get(hosts, *(const size_t *)left), "host"),
                      hp_text_at(json_array_get(hosts, *(const size_t *)right), "host"));
}

static bool is_leaf(const struct drawing *drawing, size_t index)
{
    return depth_at(drawing, index + 1) <= depth_at(drawing, index);
}

/* Draws the subtrees from `first` to before `end`. Leaves share a box, which keeps a wide tree short. */
static void put_below(const struct drawing *drawing, size_t first, size_t end, size_t depth)
{
    if (first == end || depth > HP_MAX_DEPTH)
        return;
    size_t *children = hp_alloc((end - first) * sizeof *children), count = 0, leaves = 0;
    for (size_t i = first; i < end; i = after_subtree(drawing, i))
        leaves += is_leaf(drawing, children[count++] = i);
    qsort_r(children, count, sizeof *children, compare_names, (void *)drawing->hosts);
    bool boxed = leaves > MOST_LEAVES_IN_A_COLUMN;
    hp_html("<div class=below>\n");
    for (const size_t *child = children; child < children + count; child++) {
        if (boxed && is_leaf(drawing, *child))
            continue;
        hp_html("<div class=branch>");
        put_card(drawing, *child);
        put_below(drawing, *child + 1, after_subtree(drawing, *child), depth + 1);
        hp_html("</div>\n");
    }
    if (boxed) {
        hp_html("<div><div class=leaves>\n");
        for (const size_t *child = children; child < children + count; child++)
            if (is_leaf(drawing, *child))
                put_card(drawing, *child);
        hp_html("</div></div>\n");
    }
    hp_html("</div>\n");
    free(children);
}

/* Empties `commands` on the way. */
static void put_missing(const struct drawing *drawing, const char *origin)
{
    struct hp_strings missing = { 0 };
    const char *host;
    const json_t *command;

    json_object_del(drawing->commands, origin);
    for (size_t i = 0; i < json_array_size(drawing->hosts); i++)
        json_object_del(drawing->commands, hp_text_at(json_array_get(drawing->hosts, i), "host"));
    json_object_foreach(drawing->commands, host, command) if (hp_fate_of(command) == HP_FAILED)
        hp_strings_add(&missing, host);
    char *folded = hp_hosts_fold(missing.at, missing.count);
    if (missing.count > 0)
        hp_html("<p class=missing>Failed, and not in the tree: <b>%s</b></p>\n", folded);
    free(folded);
    hp_strings_free(&missing);
}

void hp_report_tree(const struct hp_report *report)
{
    const json_t *tree = json_object_get(report->document, "tree"),
                 *launch = json_array_get(report->launches, 0);
    struct drawing drawing = { json_object_get(tree, "hosts"), json_object() };
    size_t count = json_array_size(drawing.hosts);

    for (size_t i = 0; i < json_array_size(launch); i++)
        json_object_set(drawing.commands, hp_text_at(json_array_get(launch, i), "host"),
                        json_array_get(launch, i));
    hp_html("<h2>Tree: %zu host%s</h2>\n", count, hp_plural(count));
    hp_html("<p>Each host's link to its parent: transport, round trip, and bytes sent down (↓) and up "
            "(↑)%s.</p>\n",
            report->source ? ", where they had been measured" : "");
    hp_html("<div class=\"wide %s\"><div class=branch><div class=\"host origin\"><b>%s</b>origin</div>\n",
            count > HP_MOST_IN_FULL ? "many" : "few", hp_text_at(report->document, "host"));
    put_below(&drawing, 0, count, 1);
    hp_html("</div></div>\n");
    put_missing(&drawing, hp_text_at(report->document, "host"));
    json_decref(drawing.commands);
}
