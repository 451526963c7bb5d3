/* What systemd-logind does to a user whose session ends. The rules are those of logind.conf(5). */
#include <stdlib.h>
#include <string.h>

#include "proxy/doctor/check.h"

enum { LAST_SYSTEM_UID = 999 };

/* The value that the line at `index` gives to a setting, or NULL. */
static const char *value_at(const struct hp_patient *patient, size_t index, const char *setting)
{
    const char *line = hp_after(patient->probe.facts.at[index], "logind=");
    const char *rest = line ? hp_after(line, setting) : NULL;

    return rest ? hp_after(rest, "=") : NULL;
}

static bool is_true(const char *value)
{
    char *word = hp_strndup(value, strcspn(value, " "));
    bool truth = hp_matches_any("1,yes,y,true,t,on", word);

    free(word);
    return truth;
}

/* Distributions choose the defaults, and show them as comments, such as "#RemoveIPC=yes". */
static bool is_on(const struct hp_patient *patient, const char *commented)
{
    const char *fallback = NULL, *chosen = NULL;

    for (size_t i = 0; i < patient->probe.facts.count; i++) {
        const char *value = value_at(patient, i, commented + 1);
        chosen = value ? value : chosen;
        fallback = fallback ? fallback : value_at(patient, i, commented);
    }
    if (chosen)
        return is_true(chosen);
    return fallback && hp_fact(&patient->probe, "logind-runs") && is_true(fallback);
}

/* Lines add to a list, and an empty one clears it. */
static bool is_listed(const struct hp_patient *patient, const char *setting, bool if_empty)
{
    struct hp_strings users = { 0 };

    for (size_t i = 0; i < patient->probe.facts.count; i++) {
        const char *value = value_at(patient, i, setting);
        if (value && !*value)
            hp_strings_free(&users);
        else if (value)
            hp_strings_split(&users, value, " ");
    }
    bool listed = users.count == 0 ? if_empty : hp_strings_contain(&users, hp_told(patient, "user"));
    hp_strings_free(&users);
    return listed;
}

static struct hp_finding judge_killing(const struct hp_patient *patient)
{
    bool is_root = strcmp(hp_told(patient, "uid"), "0") == 0;

    if (is_listed(patient, "KillExcludeUsers", is_root) ||
        !is_listed(patient, "KillOnlyUsers", is_on(patient, "#KillUserProcesses")))
        return hp_ok("processes outlive their session");
    return hp_warning(
        "ask the administrator for KillUserProcesses=no, or a place in KillExcludeUsers",
        "logind's KillUserProcesses is on, so a dropped SSH connection kills the agent and its commands");
}

static struct hp_finding judge_ipc(const struct hp_patient *patient)
{
    bool is_spared =
        hp_fact(&patient->probe, "lingers") || strtoul(hp_told(patient, "uid"), NULL, 10) <= LAST_SYSTEM_UID;

    if (is_spared || !is_on(patient, "#RemoveIPC"))
        return hp_ok("shared memory outlives the last session");
    return hp_warning(
        "run `loginctl enable-linger` there, or ask the administrator for RemoveIPC=no",
        "logind's RemoveIPC is on, so the end of your last session deletes a batch job's shared memory");
}

const struct hp_check hp_logind_checks[] = {
    { "logind-kill", "uid", judge_killing, HP_NO_UNIT },
    { "logind-ipc", "uid", judge_ipc, HP_NO_UNIT },
    { 0 },
};
