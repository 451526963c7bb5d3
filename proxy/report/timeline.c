/* A launch, as a bar of phases for each host. */
#include <stdlib.h>
#include <string.h>

#include "proxy/report/html.h"
#include "proxy/report/page.h"
#include "proxy/trace/document.h"
#include "proxy/trace/launches.h"
#include "proxy/words.h"

/* In the drawing's own units, which are pixels at full width. */
enum {
    WIDTH = 1080,
    NOTE_WIDTH = 210,
    LETTER_WIDTH = 7,
    LONGEST_LABEL = 32,
    AXIS_HEIGHT = 20,
    ROW_HEIGHT = 20
};
enum { TALLEST_OVERVIEW = 500, THICKEST_THIN_ROW = 6, TICK_SPACING = 90 };
#define START_SHARE 0.65

/* A run that is much longer than its start would squeeze that to nothing. So the time up to `knee` gets most
 * of the width, and the rest a scale of its own. */
struct axis {
    hp_time began, knee, end; /* The last two count from the first. */
    double left, knee_at, right;
};

static struct axis axis_for(const json_t *launch)
{
    struct axis axis = { .began = HP_NEVER, .knee = 1, .end = 1, .right = WIDTH - NOTE_WIDTH };
    size_t longest = 0;

    for (size_t i = 0; i < json_array_size(launch); i++) {
        axis.began = HP_MIN(axis.began, hp_number_at(json_array_get(launch, i), "began_us"));
        longest = HP_MAX(longest, strlen(hp_text_at(json_array_get(launch, i), "host")));
    }
    for (size_t i = 0; i < json_array_size(launch); i++) {
        const json_t *command = json_array_get(launch, i);
        hp_time offset = hp_number_at(command, "began_us") - axis.began;
        axis.knee =
            HP_MAX(axis.knee, offset + hp_time_between(command, HP__PHASE__IN_WAIT, HP__PHASE__IN_SPAWN));
        axis.end = HP_MAX(axis.end, offset + hp_time_between(command, HP__PHASE__IN_WAIT, HP__PHASE__IN_RUN));
    }
    axis.left = (double)(HP_MIN(longest, LONGEST_LABEL) + 3) * LETTER_WIDTH;
    axis.knee = axis.end / 3 > axis.knee ? axis.knee + axis.knee / 10 : axis.end;
    axis.knee_at = axis.knee == axis.end ? axis.right : axis.left + (axis.right - axis.left) * START_SHARE;
    return axis;
}

static double x_of(const struct axis *axis, hp_time time)
{
    if (time <= axis->knee)
        return axis->left + (axis->knee_at - axis->left) * (double)time / (double)axis->knee;
    return axis->knee_at +
           (axis->right - axis->knee_at) * (double)(time - axis->knee) / (double)(axis->end - axis->knee);
}

static void put_tick(const struct axis *axis, hp_time time, double height)
{
    double x = x_of(axis, time);

    hp_html("<line x1=%.1f x2=%.1f y1=%d y2=%.1f /><text class=axis x=%.1f y=12 "
            "text-anchor=middle>%s</text>\n",
            x, x, AXIS_HEIGHT - 4, height, x, hp_span(time).text);
}

static void open_drawing(const struct axis *axis, double rows_height)
{
    double height = AXIS_HEIGHT + rows_height + 4;
    hp_time step = 1;

    for (int i = 0; step < axis->knee && x_of(axis, step) - axis->left < TICK_SPACING; i++)
        step = i % 3 == 1 ? step / 2 * 5 : step * 2; /* 1, 2, 5, 10 */
    hp_html("<svg viewBox=\"0 0 %d %.0f\" role=img aria-label=\"Each host's phases in time\">\n", WIDTH,
            height);
    for (hp_time time = 0; time <= axis->knee; time += step)
        if (axis->knee == axis->end || x_of(axis, time) < axis->knee_at - TICK_SPACING / 2.0)
            put_tick(axis, time, height);
    if (axis->knee < axis->end) {
        put_tick(axis, axis->knee, height);
        put_tick(axis, axis->end, height);
    }
}

static void close_drawing(const struct axis *axis)
{
    if (axis->knee < axis->end)
        hp_html("<line class=break x1=%.1f x2=%.1f y1=%d y2=100%% />", axis->knee_at, axis->knee_at,
                AXIS_HEIGHT - 4);
    hp_html("</svg>\n");
}

/* Returns where it ends. */
static double put_bar(const struct axis *axis, const json_t *command, double y, double height)
{
    hp_time time = hp_number_at(command, "began_us") - axis->began;

    hp_html("<g><title>%s", hp_text_at(command, "host"));
    for (Hp__Phase phase = 0; phase < (Hp__Phase)HP_PHASES; phase++)
        if (hp_time_in(command, phase) > 0)
            hp_html("\n%s %s", hp_phase_name(phase), hp_span(hp_time_in(command, phase)).text);
    hp_html("\n%s</title>", hp_text_at(command, "ending"));
    for (Hp__Phase phase = 0; phase < (Hp__Phase)HP_PHASES; phase++) {
        double from = x_of(axis, time), to = x_of(axis, time += HP_MAX(hp_time_in(command, phase), 0));
        if (to - from >= 0.1)
            hp_html("<rect class=p%d x=%.1f y=%.2f width=%.1f height=%.2f />", (int)phase, from, y, to - from,
                    height);
    }
    hp_html("</g>\n");
    return x_of(axis, time);
}

static struct hp_word note_for(const json_t *command)
{
    const json_t *straggler = json_object_get(command, "straggler");
    const char *state = hp_text_at(command, "state");

    if (strcmp(state, "exited") == 0)
        return hp_word("✕ status %d", (int)hp_number_at(command, "status"));
    if (strcmp(state, "killed") == 0)
        return hp_word("✕ signal %d", (int)hp_number_at(command, "signal"));
    if (hp_fate_of(command) == HP_FAILED)
        return hp_word("✕ failed in %s", hp_text_at(command, "phase"));
    if (hp_fate_of(command) == HP_STRAGGLED)
        return hp_word("▲ slow %s: %s", hp_text_at(straggler, "phase"),
                       hp_span(hp_number_at(straggler, "took_us")).text);
    return hp_word("%s%s", strcmp(state, "running") == 0 ? "running for " : "",
                   hp_span(hp_number_at(command, "length_us")).text);
}

static void put_row(const struct axis *axis, const json_t *command, size_t row)
{
    enum hp_fate fate = hp_fate_of(command);
    double y = AXIS_HEIGHT + (double)row * ROW_HEIGHT, end = put_bar(axis, command, y + 3, ROW_HEIGHT - 6);

    hp_html("<text class=%s x=%.0f y=%.0f text-anchor=end>%s</text>", hp_fate_name(fate), axis->left - 8,
            y + 14, hp_word("%.*s", LONGEST_LABEL, hp_text_at(command, "host")).text);
    hp_html("<text class=%s x=%.0f y=%.0f>%s</text>\n", fate == HP_FINE ? "axis" : hp_fate_name(fate),
            end + 6, y + 14, note_for(command).text);
}

static void put_rows(const struct axis *axis, const json_t *commands)
{
    open_drawing(axis, (double)json_array_size(commands) * ROW_HEIGHT);
    for (size_t i = 0; i < json_array_size(commands); i++)
        put_row(axis, json_array_get(commands, i), i);
    close_drawing(axis);
}

/* All hosts, in thin rows, with a name every so often. */
static void put_overview(const struct axis *axis, const json_t *launch)
{
    size_t count = json_array_size(launch);
    double height = HP_MIN((double)TALLEST_OVERVIEW / (double)count, THICKEST_THIN_ROW), next_label = 0;
    double *ends = hp_alloc(count * sizeof *ends);

    open_drawing(axis, height * (double)count);
    for (size_t i = 0; i < count; i++)
        ends[i] = put_bar(axis, json_array_get(launch, i), AXIS_HEIGHT + (double)i * height, height);
    for (size_t i = 0; i < count; i++) {
        const json_t *command = json_array_get(launch, i);
        double y = AXIS_HEIGHT + (double)i * height;
        if (hp_fate_of(command) != HP_FINE)
            hp_html("<circle class=%s cx=%.1f cy=%.1f r=4 stroke=white />", hp_fate_name(hp_fate_of(command)),
                    ends[i] + 4, y + height / 2);
        if (y < next_label)
            continue;
        next_label = y + 2 * ROW_HEIGHT;
        hp_html("<text class=axis x=%.0f y=%.0f text-anchor=end>%s</text>\n", axis->left - 8, y + 5,
                hp_word("%.*s", LONGEST_LABEL, hp_text_at(command, "host")).text);
    }
    close_drawing(axis);
    free(ends);
}

static void put_many(const struct axis *axis, const json_t *launch)
{
    json_t *marked = json_array();

    for (enum hp_fate fate = HP_FAILED; fate < HP_FINE; fate++)
        for (size_t i = 0, shown = 0; i < json_array_size(launch) && shown < HP_MOST_IN_FULL / 2; i++)
            if (hp_fate_of(json_array_get(launch, i)) == fate)
                shown += json_array_append(marked, json_array_get(launch, i)) == 0;
    if (json_array_size(marked) > 0)
        put_rows(axis, marked);
    json_decref(marked);
    hp_html("<p>All %zu hosts:</p>\n", json_array_size(launch));
    put_overview(axis, launch);
}

static void put_table(const json_t *launch)
{
    hp_html("<details><summary>Each host's figures</summary><div class=wide><table>\n<tr><th>Host");
    for (Hp__Phase phase = 0; phase < (Hp__Phase)HP_PHASES; phase++)
        hp_html("<th>%s", hp_phase_name(phase));
    hp_html("<th>CPU time<th>peak memory<th class=text>result\n");
    for (size_t i = 0; i < json_array_size(launch); i++) {
        const json_t *command = json_array_get(launch, i), *usage = json_object_get(command, "usage");
        bool measured = json_is_object(usage);
        hp_html("<tr class=%s><td>%s", hp_fate_name(hp_fate_of(command)), hp_text_at(command, "host"));
        for (Hp__Phase phase = 0; phase < (Hp__Phase)HP_PHASES; phase++)
            hp_html("<td>%s", hp_time_in(command, phase) > 0 ? hp_span(hp_time_in(command, phase)).text : "");
        hp_html("<td>%s<td>%s<td class=text>%s\n",
                measured ? hp_span(hp_number_at(usage, "cpu_us")).text : "",
                measured ? hp_size((double)hp_number_at(usage, "peak_memory")).text : "",
                hp_text_at(command, "ending"));
    }
    hp_html("</table></div></details>\n");
}

void hp_report_timeline(const json_t *launch)
{
    const json_t *first = json_array_get(launch, 0);
    struct axis axis = axis_for(launch);
    char *id = hp_document_id_of(first);
    size_t count = json_array_size(launch);

    hp_html("<h2>Launch %s: %s on %zu host%s</h2>\n", id, hp_text_at(first, "program"), count,
            hp_plural(count));
    free(id);
    hp_html("<p>Began %s and spans %s; %zu failed, %zu slow.%s</p>\n<div class=legend>",
            hp_date(axis.began).text, hp_span(axis.end).text, hp_fate_count(launch, HP_FAILED),
            hp_fate_count(launch, HP_STRAGGLED),
            axis.knee < axis.end ? " Time is compressed beyond the dashed line." : "");
    for (Hp__Phase phase = 0; phase < (Hp__Phase)HP_PHASES; phase++)
        hp_html("<span><i class=p%d></i>%s</span> ", (int)phase, hp_phase_name(phase));
    hp_html("</div>\n");
    if (count <= HP_MOST_IN_FULL)
        put_rows(&axis, launch);
    else
        put_many(&axis, launch);
    put_table(launch);
}
