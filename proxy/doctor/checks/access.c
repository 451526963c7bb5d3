/* Getting onto a host: the login, the agent, and the rc files. */
#include <stdlib.h>
#include <string.h>

#include "proxy/doctor/check.h"
#include "system/os.h"

#define SLOW_LOGIN (5 * HP_SECOND)
#define QUEUEING_FOR_EACH_HOST (50 * HP_MILLISECOND) /* All logins share this host's CPUs. */
#define SLOW_RC_SECONDS 1.0

static struct hp_finding fault_of(const struct hp_error *error)
{
    char *failure = hp_error_summarize(error, "it");
    struct hp_finding finding = hp_fault(hp_error_advice(error), "%s", failure);

    free(failure);
    return finding;
}

static struct hp_finding judge_login(const struct hp_patient *patient)
{
    hp_time slow = SLOW_LOGIN + QUEUEING_FOR_EACH_HOST * (hp_time)patient->exam->count;

    if (patient->login.code != HP__CODE__NONE)
        return fault_of(&patient->login);
    if (patient->login_time == 0)
        return patient->probed ? hp_ok("works, by plain ssh") : HP_NO_FINDING;
    return hp_measured(
        hp_seconds(patient->login_time),
        patient->login_time < slow
            ? hp_ok("works")
            : hp_warning("unless rc-time is slow too, look at sshd's UseDNS, GSSAPI and PAM, and "
                         "the home directory's server; `hproxy -v` times each step",
                         "is slow"));
}

static struct hp_finding judge_agent(const struct hp_patient *patient)
{
    const struct hp_error *failure = &patient->no_agent;
    const char *version = hp_told(patient, "agent-version"), *path = hp_told(patient, "agent-path");

    if (failure->code == HP__CODE__NO_AGENT && patient->probed && !patient->probe.begun)
        return HP_NO_FINDING; /* Nothing else runs there either. */
    if (failure->code == HP__CODE__NO_AGENT)
        return hp_fault(
            "install this hproxy there or set agent-path; if a folder is at fault, set runtime-dir. "
            "Until then, commands go by plain ssh",
            "none can start: %s", failure->why);
    if (failure->code != HP__CODE__NONE)
        return hp_fault("mend that on the calling host; if a folder is at fault, set runtime-dir",
                        "none works on %s, the calling host: %s", hp_host_name(), failure->why);
    if (!*version)
        return HP_NO_FINDING;
    if (strcmp(version, HP_VERSION) != 0)
        return hp_warning("install one version everywhere, and run `hproxy down`",
                          "%s is version %s, and this hproxy is " HP_VERSION, path, version);
    return hp_ok("version %s, at %s", version, path);
}

/* Launchers that spawn in a tree call hproxy on the nodes, and may find it by name. */
static struct hp_finding judge_client(const struct hp_patient *patient)
{
    const char *version = hp_told(patient, "client-version"), *path = hp_told(patient, "client-path");

    if (strcmp(version, HP_VERSION) == 0)
        return hp_ok("version %s is on PATH, at %s", version, path);
    return hp_warning("remove it, or put this version first on that host's PATH",
                      "the first on PATH, %s, %s%s, and this one is version " HP_VERSION, path,
                      *version ? "is version " : "does not run", version);
}

struct quote {
    char text[HP_NOISE_KEPT + 1];
};

/* The first line that is not blank. */
static struct quote quote(const struct hp_buffer *noise)
{
    struct quote quote = { "" };
    size_t at = 0;

    while (at < noise->length && noise->bytes[at] <= ' ')
        at++;
    for (char *to = quote.text; at < noise->length && noise->bytes[at] != '\n'; at++)
        *to++ = (char)noise->bytes[at];
    return quote;
}

static struct hp_finding judge_probe(const struct hp_patient *patient)
{
    const struct hp_transcript *probe = &patient->probe;
    const struct hp_error *failure = &patient->probe_failure;
    struct quote words = quote(&probe->noise[probe->noise[HP_STDERR].length > 0 ? HP_STDERR : HP_STDOUT]);
    const char *step = probe->step ? probe->step : "the first checks";

    if (!patient->probed || !*step)
        return HP_NO_FINDING;
    if (failure->code == HP__CODE__TIMEOUT && probe->begun)
        return hp_fault("look for a file server or name server that does not answer, or raise timeout",
                        "hangs at %s, so the later checks are missing", step);
    if (failure->code == HP__CODE__TIMEOUT)
        return hp_fault("look for a slow rc file or a hung home directory, or raise timeout",
                        "the login shell hangs before it runs a command");
    if (failure->code != HP__CODE__NONE)
        return fault_of(failure);
    if (probe->begun)
        return hp_fault("check that host's memory, and its limit on processes", "they broke off at %s", step);
    return hp_fault("check the account's shell, and that no rc file exits or reads stdin",
                    "the login shell runs no command%s%s", *words.text ? ": " : "", words.text);
}

/* What comes on stdout is taken for the command's, which breaks rsync, scp and git. */
static struct hp_finding judge_rc_output(const struct hp_patient *patient)
{
    static const char fix[] = "print only in interactive shells; in ~/.bashrc, put `[[ $- == *i* ]] || "
                              "return` before whatever prints";
    const struct hp_buffer *noise = patient->probe.noise;

    if (noise[HP_STDOUT].length > 0)
        return hp_fault(fix, "the rc files print on stdout: \"%s\"", quote(&noise[HP_STDOUT]).text);
    if (!hp_after(hp_told(patient, "home"), "open")) /* Then stderr has a word on that. */
        return HP_NO_FINDING;
    if (noise[HP_STDERR].length > 0)
        return hp_warning(fix, "the rc files print on stderr: \"%s\"", quote(&noise[HP_STDERR]).text);
    return hp_ok("the rc files are silent");
}

static struct hp_finding judge_rc_time(const struct hp_patient *patient)
{
    double seconds = strtod(hp_told(patient, "rc-time"), NULL) / 1000;

    return hp_measured(seconds, seconds < SLOW_RC_SECONDS
                                    ? hp_ok("the rc files are quick")
                                    : hp_warning("keep conda, module and their like to interactive shells",
                                                 "the rc files are slow, and delay every command"));
}

const struct hp_check hp_access_checks[] = {
    { "login", NULL, judge_login, HP_IN_SECONDS },
    { "checks", NULL, judge_probe, HP_NO_UNIT },
    { "agent", NULL, judge_agent, HP_NO_UNIT },
    { "hproxy", "client-path", judge_client, HP_NO_UNIT },
    { "rc-output", "rc-time", judge_rc_output, HP_NO_UNIT },
    { "rc-time", "rc-time", judge_rc_time, HP_IN_SECONDS },
    { 0 },
};
