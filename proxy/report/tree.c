/* The tree, from left to right. Each host's card describes the link to its parent. */
#include <string.h>

#include "proxy/report/html.h"
#include "proxy/report/page.h"
#include "proxy/trace/document.h"
#include "proxy/view/words.h"

enum { MOST_LEAVES_IN_A_COLUMN = 4 };

struct drawing {
    const json_t *hosts; /* Depth first. */
    json_t *marked;      /* By host, its command that failed or straggled. */
};

static int64_t depth_at(const struct drawing *drawing, size_t index)
{
    return hp_number_at(json_array_get(drawing->hosts, index), "depth");
}

static void put_card(const struct drawing *drawing, size_t index)
{
    const json_t *host = json_array_get(drawing->hosts, index);
    const json_t *command = json_object_get(drawing->marked, hp_text_at(host, "host"));
    const char *state = hp_text_at(host, "state"), *transport = hp_text_at(host, "transport");
    enum hp_fate fate = hp_matches_any("suspect,stalled", state) ? HP_FAILED : command ? hp_fate_of(command) : HP_FINE;

    hp_html("<div class=\"host %s\"><b>%s</b><span class=via title=\"%s\">%s</span>", hp_fate_name(fate), hp_text_at(host, "host"), transport, transport);
    if (strcmp(state, "up") != 0)
        hp_html(" %s", state);
    if (json_is_integer(json_object_get(host, "rtt_us")))
        hp_html(" <span>%s</span> <em>↓%s ↑%s</em>", hp_span(hp_number_at(host, "rtt_us")).text,
                hp_size((double)hp_number_at(host, "sent")).text, hp_size((double)hp_number_at(host, "received")).text);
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

/* Draws the subtrees from `first` to before `end`. Many leaves share one box, which keeps a wide tree short. */
static void put_below(const struct drawing *drawing, size_t first, size_t end, size_t depth)
{
    size_t leaves = 0;

    if (first == end || depth > HP_MAX_DEPTH)
        return;
    for (size_t i = first; i < end; i = after_subtree(drawing, i))
        leaves += after_subtree(drawing, i) == i + 1;
    bool boxed = leaves > MOST_LEAVES_IN_A_COLUMN;
    hp_html("<div class=below>\n");
    for (size_t i = first, next; i < end; i = next) {
        next = after_subtree(drawing, i);
        if (boxed && next == i + 1)
            continue;
        hp_html("<div class=branch>");
        put_card(drawing, i);
        put_below(drawing, i + 1, next, depth + 1);
        hp_html("</div>\n");
    }
    if (boxed) {
        hp_html("<div><div class=leaves>\n");
        for (size_t i = first; i < end; i = after_subtree(drawing, i))
            if (after_subtree(drawing, i) == i + 1)
                put_card(drawing, i);
        hp_html("</div></div>\n");
    }
    hp_html("</div>\n");
}

void hp_report_tree(const struct hp_report *report)
{
    const json_t *tree = json_object_get(report->document, "tree"), *launch = json_array_get(report->launches, 0);
    struct drawing drawing = { json_object_get(tree, "hosts"), json_object() };
    size_t count = json_array_size(drawing.hosts);

    for (size_t i = 0; i < json_array_size(launch); i++)
        json_object_set(drawing.marked, hp_text_at(json_array_get(launch, i), "host"), json_array_get(launch, i));
    hp_html("<h2>Tree: %zu host%s</h2>\n", count, hp_plural(count));
    hp_html("<p>Each host's link to its parent: transport, round trip, and bytes sent down (↓) and up (↑)%s.</p>\n",
            report->source ? ", where they had been measured" : "");
    hp_html("<div class=wide><div class=branch><div class=\"host origin\"><b>%s</b>origin</div>\n", hp_text_at(report->document, "host"));
    put_below(&drawing, 0, count, 1);
    hp_html("</div></div>\n");
    json_decref(drawing.marked);
}
