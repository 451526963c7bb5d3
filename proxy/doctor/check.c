#include "proxy/doctor/check.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

const struct hp_check *hp_check_at(size_t index)
{
    static const struct hp_check *const tables[] = { hp_access_checks, hp_network_checks, hp_resource_checks,
                                                     hp_logind_checks, hp_program_checks };

    for (size_t i = 0; i < HP_COUNT(tables); i++)
        for (const struct hp_check *check = tables[i]; check->name; check++)
            if (index-- == 0)
                return check;
    return NULL;
}

struct hp_finding hp_check_apply(const struct hp_check *check, const struct hp_patient *patient)
{
    return check->needs && !hp_fact(&patient->probe, check->needs) ? HP_NO_FINDING : check->judge(patient);
}

struct hp_finding hp_finding(enum hp_level level, const char *fix, const char *format, ...)
{
    char answer[1024];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(answer, sizeof answer, format, arguments);
    va_end(arguments);
    return (struct hp_finding){ .level = level, .answer = hp_strdup(hp_make_printable(answer)), .fix = fix };
}

struct hp_finding hp_measured(double figure, struct hp_finding finding)
{
    finding.measured = isfinite(figure);
    finding.figure = finding.measured ? figure : 0;
    return finding;
}

const char *hp_told(const struct hp_patient *patient, const char *fact)
{
    const char *value = hp_fact(&patient->probe, fact);

    return value ? value : "";
}

bool hp_is_this_machine(const struct hp_patient *patient)
{
    return strcmp(hp_told(patient, "machine"), patient->exam->here.machine) == 0;
}

struct hp_word hp_amount(double figure, enum hp_unit unit)
{
    const double longest = 1e12; /* A host may tell any figure, and this many seconds fit an hp_time. */

    if (unit == HP_IN_SECONDS)
        return hp_span((hp_time)(HP_MIN(HP_MAX(figure, 0), longest) * HP_SECOND));
    return unit == HP_IN_BYTES ? hp_size(figure) : hp_word("%.0f", figure);
}
