/* What `hproxy doctor` learns of the hosts: from a new login, from probe.sh, and from the tree. */
#pragma once

#include "proxy/command_line.h"
#include "proxy/doctor/census.h"
#include "proxy/doctor/home_base.h"
#include "proxy/fabric/review.h"

struct hp_patient {
    const struct hp_exam *exam;
    struct hp_error login, no_agent;
    hp_time login_time; /* 0 if it was not measured. */
    struct hp_transcript probe;
    struct hp_error probe_failure;
    bool probed;
    const Hp__Status__Host *link; /* NULL if the tree has no host of its name. */
    struct hp_fabric_review fabric;
};

struct hp_exam {
    struct hp_command_line *line;
    const char *program; /* Or NULL. */
    struct hp_home_base here;
    struct hp_patient *patients; /* One for each of line->hosts. */
    size_t count;
    struct hp_census census;
    Hp__Status *tree;
};

/* Set `line` and `program`, and zero the rest. */
void hp_exam_conduct(struct hp_exam *exam);
void hp_exam_free(struct hp_exam *exam);

/* Whether the host's link runs over a transport that the call's settings like less than `wanted`. */
bool hp_link_falls_short(const struct hp_patient *patient, enum hp_transport wanted);
