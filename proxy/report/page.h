/* The report: one HTML page with no script and nothing to fetch, so that it can be mailed. It names programs
 * and leaves out their arguments, which may hold secrets. */
#pragma once

#include <jansson.h>

#include "proxy/view/readings.h"

enum { HP_MOST_IN_FULL = 24 }; /* Of more hosts than this, only those in trouble get a row in plain sight. */

struct hp_report {
    const json_t *document; /* A trace: see proxy/trace/document.h. */
    const json_t *launches; /* Those of its launches that are to be drawn. */
    struct hp_readings readings;
    const char *source; /* The saved trace, or NULL. */
};

void hp_report_page(const struct hp_report *report);

/* Its parts */
extern const char hp_report_style[];
void hp_report_findings(const struct hp_report *report);
void hp_report_timeline(const json_t *launch);
void hp_report_tree(const struct hp_report *report);
void hp_report_nodes(const struct hp_readings *readings);

/* How a command fared. Each name is a class in the style sheet too. */
enum hp_fate { HP_FAILED, HP_STRAGGLED, HP_FINE };
enum hp_fate hp_fate_of(const json_t *command);
const char *hp_fate_name(enum hp_fate fate);
size_t hp_fate_count(const json_t *launch, enum hp_fate fate);
