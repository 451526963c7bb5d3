/* Whether the user's program would load. */
#include <string.h>

#include "proxy/doctor/check.h"

#define REBUILD "build it on, or for, that host's system"
#define FIND_LIBRARY "install the right one there, or name its folder in LD_LIBRARY_PATH"

/* By the first word of what probe.sh says. Its details go between `before` and `after`. */
static const struct flaw {
    const char *word;
    enum hp_level level;
    const char *before, *after, *fix;
} flaws[] = {
    { "not-on-path", HP_FAULT, "is not on PATH", "", "give its path, or install it there" },
    { "missing", HP_FAULT, "does not exist", "",
      "put it on a shared file system, or send it with `hproxy copy`" },
    { "forbidden", HP_FAULT, "is not an executable file", "", "check its mode, and for a noexec mount" },
    { "format", HP_FAULT, "is not a binary, and has no #! line", "", "put a #! line at its very start" },
    { "crlf", HP_FAULT, "has a #! line that ends in a carriage return", "", "convert it with dos2unix" },
    { "interpreter", HP_FAULT, "needs the interpreter ", ", which is missing",
      "install it, or change the #! line" },
    { "processor", HP_FAULT, "is built for another kind of processor", "", REBUILD },
    { "loader", HP_FAULT, "needs the loader ", ", which is missing", REBUILD },
    { "library", HP_FAULT, "does not find ", "", FIND_LIBRARY },
    { "unloadable", HP_FAULT, "cannot load ", "", FIND_LIBRARY },
    { "version", HP_FAULT, "does not find version ", "",
      "that library is older than the one it was built with: " REBUILD },
    { "symbol", HP_FAULT, "does not find the symbol ", " in its libraries", FIND_LIBRARY },
    { "unreadable", HP_WARNING, "cannot be read, so its libraries are unchecked", "", "make it readable" },
    { "no-ldd", HP_WARNING, "is there, but its libraries are unchecked", "", "install ldd there" },
};

static struct hp_finding describe(const char *program, const char *told, const char *circumstance)
{
    for (const struct flaw *flaw = flaws; flaw < flaws + HP_COUNT(flaws); flaw++) {
        const char *details = hp_after(told, flaw->word);
        if (details)
            return hp_finding(flaw->level, flaw->fix, "%s%s %s%s%s", circumstance, program, flaw->before,
                              details + (*details == ' '), flaw->after);
    }
    return HP_NO_FINDING;
}

static struct hp_finding judge_program(const struct hp_patient *patient)
{
    const char *path = hp_fact(&patient->probe, "program-path");
    const char *program = path ? path : patient->exam->program;
    struct hp_finding finding = describe(program, hp_told(patient, "program"), "");

    if (finding.answer)
        return finding;
    finding = describe(program, hp_told(patient, "program-alone"), "without this shell's LD_LIBRARY_PATH, ");
    if (!finding.answer)
        return hp_ok("%s loads", program);
    finding.level = HP_WARNING;
    finding.fix =
        "Hydra sends that along by itself; give Open MPI -x LD_LIBRARY_PATH, and `hproxy run` --env";
    return finding;
}

/* A copy that was not brought up to date gives wrong results, and no message. */
static struct hp_finding judge_copy(const struct hp_patient *patient)
{
    const struct hp_census *census = &patient->exam->census;
    const char *sum = hp_told(patient, "program-sum");

    if (2 * hp_census_count(census, "program-sum", sum) > hp_census_count(census, "program-sum", NULL))
        return hp_ok("cksum %s", sum);
    return hp_warning("send one build to every host with `hproxy copy`",
                      "%s differs from that on other hosts: cksum %s", hp_told(patient, "program-path"), sum);
}

const struct hp_check hp_program_checks[] = {
    { "program", "program", judge_program, HP_NO_UNIT },
    { "checksum", "program-sum", judge_copy, HP_NO_UNIT },
    { 0 },
};
