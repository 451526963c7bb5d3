/* Puts every host through every check, and prints equal findings once, the worst and rarest first. */
#pragma once

#include "proxy/doctor/check.h"

/* Leaves out the checks named in `skipped`. Returns the worst level. */
enum hp_level hp_doctor_report(const struct hp_exam *exam, const struct hp_strings *skipped, bool json);
