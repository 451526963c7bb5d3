/* A check turns what is known of one host into a finding. It does no I/O. */
#pragma once

#include "proxy/doctor/exam.h"
#include "proxy/words.h"

/* HP_ODD is for the report, which gives it to a healthy answer that most hosts do not share. */
enum hp_level { HP_UNCHECKED, HP_OK, HP_ODD, HP_WARNING, HP_FAULT };

/* Hosts fold if their answers are equal, so what varies among healthy ones goes in `figure`. */
struct hp_finding {
    enum hp_level level;
    char *answer;    /* The caller frees. */
    const char *fix; /* For warnings and faults. */
    bool measured;
    double figure;
};

struct hp_check {
    const char *name;
    const char *needs; /* A fact without which a host is left out, or NULL. */
    struct hp_finding (*judge)(const struct hp_patient *patient);
    enum hp_unit { HP_NO_UNIT, HP_IN_SECONDS, HP_IN_BYTES } unit;
};

/* Each ends with a zeroed one. */
extern const struct hp_check hp_access_checks[], hp_network_checks[], hp_resource_checks[],
    hp_logind_checks[], hp_program_checks[];

/* All of them, in the report's order; NULL past the last. */
const struct hp_check *hp_check_at(size_t index);
struct hp_finding hp_check_apply(const struct hp_check *check, const struct hp_patient *patient);

#define HP_NO_FINDING ((struct hp_finding){ HP_UNCHECKED })
#define hp_ok(...) hp_finding(HP_OK, NULL, __VA_ARGS__)
#define hp_warning(fix, ...) hp_finding(HP_WARNING, fix, __VA_ARGS__)
#define hp_fault(fix, ...) hp_finding(HP_FAULT, fix, __VA_ARGS__)
HP_PRINTF(3) struct hp_finding hp_finding(enum hp_level level, const char *fix, const char *format, ...);
struct hp_finding hp_measured(double figure, struct hp_finding finding);

const char *hp_told(const struct hp_patient *patient, const char *fact); /* "" if it is missing. */
bool hp_is_this_machine(const struct hp_patient *patient);

struct hp_word hp_amount(double figure, enum hp_unit unit);
