/* The tables of hosts and of their ports. */
#include <stdlib.h>
#include <string.h>

#include "proxy/report/html.h"
#include "proxy/report/page.h"
#include "proxy/view/figures.h"
#include "proxy/view/marks.h"

static void open_hosts(void)
{
    hp_html("<div class=wide><table><tr><th>Host<th>Load<th>CPU %%<th>Memory %%<th>In use<th>Ranks<th>Net "
            "in/s<th>Net out/s"
            "<th>RDMA in/s<th>RDMA out/s<th class=text>Note\n");
}

static void put_figures(const struct hp_figures *figures)
{
    for (enum hp_figure figure = 0; figure < HP_FIGURES; figure++) {
        hp_html("<td>%s", hp_figure_text(figures, figure).text);
        if (figure == HP_CPU_PERCENT || figure == HP_MEMORY_PERCENT)
            hp_html_bar(figures->of[figure], 100);
    }
}

/* The name of the process that has worked most. */
static const char *main_program(const Hp__Sample *sample)
{
    const Hp__Sample__Process *busiest = NULL;

    for (size_t i = 0; sample && i < sample->n_commands; i++)
        for (size_t j = 0; j < sample->commands[i]->n_processes; j++)
            if (!busiest || sample->commands[i]->processes[j]->cpu_time >= busiest->cpu_time)
                busiest = sample->commands[i]->processes[j];
    return busiest ? busiest->name : "";
}

static void put_host(const Hp__Reading *reading)
{
    struct hp_figures figures = hp_figures_of(reading);
    unsigned marks = hp_host_marks(reading);
    const char *program = main_program(reading->sample);
    char *note = hp_host_note(reading);

    hp_html("<tr class=%s><td>%s",
            hp_fate_name(marks & HP_GRAVE_MARKS ? HP_FAILED
                         : marks                ? HP_STRAGGLED
                                                : HP_FINE),
            reading->host);
    put_figures(&figures);
    hp_html("<td class=text>%s%s%s%s\n", *program ? "runs " : "", program, *program && *note ? "; " : "",
            note);
    free(note);
}

static int compare_values(const void *left, const void *right)
{
    return HP_ORDER(*(const double *)left, *(const double *)right);
}

static void put_spread(const struct hp_readings *readings)
{
    static const char *const names[] = { "lowest", "median", "highest" };
    struct hp_figures rows[HP_COUNT(names)];
    double *values = hp_alloc(readings->count * sizeof *values);

    for (enum hp_figure figure = 0; figure < HP_FIGURES; figure++) {
        size_t known = 0;
        for (size_t i = 0; i < readings->count; i++) {
            values[known] = hp_figures_of(readings->at[i]).of[figure];
            known += values[known] >= 0;
        }
        qsort(values, known, sizeof *values, compare_values);
        for (size_t row = 0; row < HP_COUNT(rows); row++)
            rows[row].of[figure] = known > 0 ? values[(known - 1) * row / 2] : HP_UNKNOWN;
    }
    for (size_t row = 0; row < HP_COUNT(rows); row++) {
        hp_html("<tr class=summary><td><i>%s</i>", names[row]);
        put_figures(&rows[row]);
        hp_html("<td>\n");
    }
    free(values);
}

static void put_hosts(const struct hp_readings *readings)
{
    bool many = readings->count > HP_MOST_IN_FULL;

    if (many) {
        open_hosts();
        put_spread(readings);
        for (size_t i = 0, shown = 0; i < readings->count; i++)
            if (hp_host_marks(readings->at[i]) && shown++ < HP_MOST_IN_FULL)
                put_host(readings->at[i]);
        hp_html("</table></div>\n");
    }
    hp_html_fold(many, "Every host");
    open_hosts();
    for (size_t i = 0; i < readings->count; i++)
        put_host(readings->at[i]);
    hp_html("</table></div>\n");
    hp_html_unfold(many);
}

static enum hp_fate fate_of_port(const Hp__Sample__Port *port)
{
    if (port->is_fabric && strcmp(port->state, "active") != 0)
        return HP_FAILED;
    return port->errors > 0 ? HP_STRAGGLED : HP_FINE;
}

static struct hp_word bytes_if(bool known, double bytes)
{
    return known ? hp_size(bytes) : hp_word("-");
}

static void put_port(const char *host, const Hp__Sample__Node *node, const Hp__Sample__Port *port)
{
    bool counts = port->counts_bytes, has_rates = counts && node->measured;

    hp_html("<tr class=%s><td>%s<td class=text>%s<td class=text>", hp_fate_name(fate_of_port(port)), host,
            port->name);
    hp_html("%s%s%s", port->is_fabric ? "RDMA, " : "network", port->state,
            port->gigabits > 0 ? hp_word(", %g Gb/s", port->gigabits).text : "");
    hp_html("<td>%s<td>%s<td>%s<td>%s<td>%.0f\n", bytes_if(has_rates, port->receive_rate).text,
            bytes_if(has_rates, port->send_rate).text, bytes_if(counts, (double)port->received).text,
            bytes_if(counts, (double)port->sent).text, (double)port->errors);
}

/* Returns how many there are of the kind, and draws the first `most`. */
static size_t put_ports(const struct hp_readings *readings, bool only_odd, size_t most)
{
    size_t count = 0;

    for (size_t i = 0; i < readings->count; i++) {
        const Hp__Sample__Node *node = readings->at[i]->sample ? readings->at[i]->sample->node : NULL;
        for (size_t j = 0; node && j < node->n_ports; j++) {
            if ((only_odd && fate_of_port(node->ports[j]) == HP_FINE) || count++ >= most)
                continue;
            if (count == 1)
                hp_html("<div class=wide><table><tr><th>Host<th class=text>Port<th "
                        "class=text>Kind<th>In/s<th>Out/s<th>Received<th>Sent<th>Errors\n");
            put_port(readings->at[i]->host, node, node->ports[j]);
        }
    }
    if (count > 0 && most > 0)
        hp_html("</table></div>\n");
    return count;
}

void hp_report_nodes(const struct hp_readings *readings)
{
    size_t ports = put_ports(readings, false, 0), odd = put_ports(readings, true, 0);
    bool many = ports > HP_MOST_IN_FULL;

    hp_html("<h2>Nodes</h2>\n<p>As they were when this report was made. Rates are bytes a second.</p>\n");
    put_hosts(readings);
    hp_html(
        "<h2>Ports</h2>\n<p>%zu port%s, of which %zu down or with errors. The counts are since boot.</p>\n",
        ports, hp_plural(ports), odd);
    if (many)
        put_ports(readings, true, HP_MOST_IN_FULL);
    hp_html_fold(many, "Every port");
    put_ports(readings, false, SIZE_MAX);
    hp_html_unfold(many);
}
