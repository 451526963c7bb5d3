#include <string.h>

#include "proxy/doctor/report.h"
#include "proxy/fatal.h"
#include "proxy/options.h"

enum { EXIT_WARNINGS = 1, EXIT_FAULTS = 2 };

static struct hp_strings checks_to_skip(const struct hp_command_line *line)
{
    struct hp_strings lists = hp_option_values(line, "--skip"), skipped = { 0 }, known = { 0 };

    for (size_t i = 0; i < lists.count; i++)
        hp_strings_split(&skipped, lists.at[i], ", ");
    for (size_t i = 0; hp_check_at(i); i++)
        hp_strings_add(&known, hp_check_at(i)->name);
    for (size_t i = 0; i < skipped.count; i++)
        if (!hp_strings_contain(&known, skipped.at[i]))
            hp_fatal("--skip names \"%s\", but the checks are %s", skipped.at[i],
                     hp_join(known.at, known.count, ", "));
    hp_strings_free(&known);
    hp_strings_free(&lists);
    return skipped;
}

static int doctor_main(struct hp_command_line *line)
{
    /* The program's arguments may follow it, as on mpirun's command line. */
    struct hp_exam exam = { .line = line, .program = line->words.count > 0 ? line->words.at[0] : NULL };

    if (exam.program && !*exam.program)
        hp_fatal("the name of the program is empty");
    struct hp_strings skipped = checks_to_skip(line);
    hp_exam_conduct(&exam);
    enum hp_level worst = hp_doctor_report(&exam, &skipped, line->json);
    hp_exam_free(&exam);
    hp_strings_free(&skipped);
    return worst == HP_FAULT ? EXIT_FAULTS : worst == HP_WARNING ? EXIT_WARNINGS : 0;
}

const struct hp_subcommand hp_doctor_subcommand = {
    .name = "doctor",
    .arguments = "HOSTS [-- PROGRAM]",
    .summary = "check hosts for what breaks a launch, and say how to mend it",
    .details = "PROGRAM and its libraries are loaded on each host, but not run.\n"
               "The exit status is 0 if nothing is wrong, 1 after warnings, and 2 after a fault.",
    .hosts = HP_NEEDS_HOSTS,
    .words = HP_COMMAND_WORDS,
    .options =
        (const struct hp_option[]){
            { .name = "--skip", .value = "CHECKS", .help = "leave these checks out of the report" },
            HP_JSON_OPTION,
            { 0 },
        },
    .main = doctor_main,
};
