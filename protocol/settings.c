#include "protocol/settings.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "protocol/base/text.h"
#include "protocol/trace/topic.h"

static const char *parse_text(const struct hp_setting *setting, const char *text, void *value)
{
    (void)setting;
    *(const char **)value = text;
    return NULL;
}

static const char *parse_path(const struct hp_setting *setting, const char *text, void *value)
{
    bool unset = !*text && !*setting->fallback;

    return *text == '/' || unset ? parse_text(setting, text, value) : "an absolute path";
}

static const char *parse_limits(const struct hp_setting *setting, const char *text, void *value)
{
    if (hp_limits_parse(text) < 0)
        return "a list of memlock, stack, nofile, nproc, core, as or data";
    return parse_text(setting, text, value);
}

static const char *parse_bootstrap(const struct hp_setting *setting, const char *text, void *value)
{
    static const char *const names[] = { "ssh", "slurm", "command", "local" };

    (void)setting;
    for (size_t i = 0; i < HP_COUNT(names); i++) {
        if (strcasecmp(text, names[i]) == 0) {
            *(enum hp_bootstrap *)value = (enum hp_bootstrap)i;
            return NULL;
        }
    }
    return "ssh, slurm, command or local";
}

static const char *parse_transports(const struct hp_setting *setting, const char *text, void *value)
{
    (void)setting;
    return hp_transports_parse(value, text) ? NULL
                                            : "auto, or a list of rdma, tcp and ssh, each at most once";
}

/* Reads digits, and returns what follows them; NULL if there are none or they exceed `most`. */
static const char *read_count(const char *text, unsigned long most, unsigned long *count)
{
    char *rest;

    *count = strtoul(text, &rest, 10);
    return isdigit((unsigned char)*text) && *count <= most ? rest : NULL;
}

static const char *parse_count(const struct hp_setting *setting, const char *text, void *value)
{
    unsigned long count;
    const char *rest = read_count(text, 1000000, &count);

    if (!rest || *rest || (int64_t)count < setting->least)
        return setting->least == 2   ? "a whole number from 2 to 1000000"
               : setting->least == 1 ? "a whole number from 1 to 1000000"
                                     : "a whole number from 0 to 1000000";
    *(uint32_t *)value = (uint32_t)count;
    return NULL;
}

static const char *parse_levels(const struct hp_setting *setting, const char *text, void *value)
{
    (void)setting;
    return hp_levels_parse(text, value)
               ? NULL
               : "a level from 0 to 3, or a list such as ssh=3,tree=1, of call, ssh, link, "
                 "tree and command";
}

static const char *parse_switch(const struct hp_setting *setting, const char *text, void *value)
{
    (void)setting;
    if (!hp_matches_any("yes,true,on,1,no,false,off,0", text))
        return "yes or no";
    *(bool *)value = hp_matches_any("yes,true,on,1", text);
    return NULL;
}

static const char *parse_ports(const struct hp_setting *setting, const char *text, void *value)
{
    unsigned long low = 0, high = 0;

    (void)setting;
    if (*text) {
        const char *rest = read_count(text, UINT16_MAX, &low);
        high = low;
        if (rest && (*rest == '-' || *rest == ':'))
            rest = read_count(rest + 1, UINT16_MAX, &high);
        if (!rest || *rest || low < 1024 || low > high)
            return "a range such as 50000-50100, between 1024 and 65535";
    }
    *(struct hp_port_range *)value = (struct hp_port_range){ (uint16_t)low, (uint16_t)high };
    return NULL;
}

hp_time hp_duration_parse(const char *text)
{
    static const struct {
        const char *name;
        double seconds;
    } units[] = { { "", 1 },     { "ms", 0.001 }, { "s", 1 },    { "m", 60 },
                  { "min", 60 }, { "h", 3600 },   { "d", 86400 } };
    const double ten_years = 10 * 365 * 86400.0;
    char *unit;
    double number = strtod(text, &unit);
    size_t digits = strspn(text, "0123456789.");

    for (size_t i = 0; digits > 0 && unit == text + digits && i < HP_COUNT(units); i++) {
        double seconds = number * units[i].seconds;
        if (strcasecmp(unit + strspn(unit, " \t"), units[i].name) == 0 && seconds <= ten_years)
            return (hp_time)(seconds * (double)HP_SECOND);
    }
    return -1;
}

static const char *parse_time(const struct hp_setting *setting, const char *text, void *value)
{
    bool unset = !*text && !*setting->fallback;
    hp_time time = unset ? 0 : hp_duration_parse(text);

    if (time < 0)
        return "a time such as 30, 1.5s, 200ms, 5m or 12h";
    if (time < setting->least && !unset)
        return setting->least > HP_SECOND ? "a time of at least 2s" : "a time above zero";
    *(hp_time *)value = time;
    return NULL;
}

#define FIELD(name) offsetof(struct hp_settings, name)
#define IDENTITY HP_SETTING_IDENTITY
#define REMOTE HP_SETTING_REMOTE
#define ONE_CALL HP_SETTING_ONE_CALL

const struct hp_setting hp_setting_table[] = {
    { "bootstrap", "ssh", parse_bootstrap, FIELD(bootstrap), 0, IDENTITY | REMOTE,
      "how agents start: ssh, slurm (in its jobs), command or local" },
    { "bootstrap-command", "", parse_text, FIELD(bootstrap_command), 0, IDENTITY,
      "the ssh-like program for bootstrap = command" },
    { "agent-path", "", parse_path, FIELD(agent_path), 0, IDENTITY, "where hproxy-agent is on other hosts" },
    { "runtime-dir", "/tmp", parse_path, FIELD(runtime_dir), 0, IDENTITY | REMOTE,
      "where agents keep their sockets" },
    { "job", "", parse_text, FIELD(job), 0, IDENTITY | REMOTE, "the batch job whose agents serve the call" },
    { "fanout", "32", parse_count, FIELD(fanout), 2, 0, "children of each agent in the tree" },
    { "direct-logins", "256", parse_count, FIELD(direct_logins), 1, 0,
      "logins made here before relays help" },
    { "relays", "", parse_text, FIELD(relays), 0, IDENTITY,
      "hosts that may relay without sharing this home" },
    { "transport", "auto", parse_transports, FIELD(transport), 0, IDENTITY | REMOTE,
      "what links may use, best first: rdma, tcp, ssh" },
    { "port-range", "", parse_ports, FIELD(port_range), 0, IDENTITY | REMOTE, "ports that agents listen on" },
    { "interface", "", parse_text, FIELD(interface), 0, IDENTITY | REMOTE,
      "interfaces that agents listen on" },
    { "raise-limits", "", parse_limits, FIELD(raise_limits), 0, 0, "soft limits to raise to the hard ones" },
    { "connect-timeout", "15s", parse_time, FIELD(connect_timeout), 1, 0, "time to reach sshd" },
    { "start-timeout", "120s", parse_time, FIELD(start_timeout), 1, 0, "time to log in and start" },
    { "idle-timeout", "30m", parse_time, FIELD(idle_timeout), 1, 0, "time until an unused agent ends" },
    { "login-lifetime", "5m", parse_time, FIELD(login_lifetime), 2 * HP_SECOND, REMOTE,
      "time for which a login starts commands" },
    { "suspect-after", "3s", parse_time, FIELD(suspect_after), 2 * HP_SECOND, 0,
      "silence until a host is named and routed around" },
    { "isolated-after", "300s", parse_time, FIELD(isolated_after), 2 * HP_SECOND, 0,
      "time until a host that the job's others cannot reach is lost" },
    { "lost-after", "", parse_time, FIELD(lost_after), 2 * HP_SECOND, 0,
      "if set, time until any host that is cut off is lost" },
    { "kill-grace", "30s", parse_time, FIELD(kill_grace), 0, 0, "time from TERM to KILL" },
    { "timeout", "0", parse_time, FIELD(timeout), 0, ONE_CALL, "time limit for the command; 0 for none" },
    { "verbose", "0", parse_levels, FIELD(verbose), 0, ONE_CALL,
      "1 to 3, as -v to -vvv; or such as ssh=3,tree=1" },
    { "log-file", "", parse_text, FIELD(log_file), 0, 0,
      "where -v's lines go; %h is the host, %p the pid, %r the rank" },
    { "syslog", "no", parse_switch, FIELD(syslog), 0, 0, "whether hosts log each command's start" },
};
const size_t hp_setting_count = HP_COUNT(hp_setting_table);

const struct hp_setting *hp_setting_find(const char *name, size_t length)
{
    for (size_t i = 0; i < hp_setting_count; i++) {
        const char *known = hp_setting_table[i].name;
        size_t same = 0;
        while (same < length && known[same] &&
               known[same] == (name[same] == '_' ? '-' : tolower((unsigned char)name[same])))
            same++;
        if (same == length && !known[same])
            return &hp_setting_table[i];
    }
    return NULL;
}

int hp_settings_set(struct hp_settings *settings, const struct hp_setting *setting, const char *text,
                    struct hp_error *error)
{
    const char *expected = setting->parse(setting, text, (char *)settings + setting->offset);

    if (expected)
        return hp_fail(error, HP__CODE__USAGE, "%s is \"%s\", but must be %s", setting->name, text, expected);
    return 0;
}

int hp_settings_parse(struct hp_settings *settings, char *const *assignments, size_t count,
                      struct hp_error *error)
{
    for (size_t i = 0; i < hp_setting_count; i++)
        hp_settings_set(settings, &hp_setting_table[i], hp_setting_table[i].fallback, error);
    for (size_t i = 0; i < count; i++) {
        size_t length = strcspn(assignments[i], "=");
        const struct hp_setting *setting = hp_setting_find(assignments[i], length);
        if (!setting || !assignments[i][length])
            return hp_fail(error, HP__CODE__USAGE, "there is no setting \"%s\"", assignments[i]);
        if (hp_settings_set(settings, setting, assignments[i] + length + 1, error) < 0)
            return -1;
    }
    return 0;
}

bool hp_settings_allow_ssh(const struct hp_settings *settings)
{
    return settings->bootstrap == HP_BOOTSTRAP_SSH || settings->bootstrap == HP_BOOTSTRAP_SLURM;
}

hp_time hp_settings_silence_limit(const struct hp_settings *settings)
{
    return settings->lost_after > 0 ? settings->lost_after : HP_SSH_GIVES_UP_AFTER;
}

hp_time hp_settings_time_to_stop(const struct hp_settings *settings)
{
    return settings->kill_grace + HP_ORDER_CONFIRMED_WITHIN;
}

bool hp_assignment_has(const char *assignment, unsigned flag)
{
    const struct hp_setting *setting = hp_setting_find(assignment, strcspn(assignment, "="));

    return setting && (setting->flags & flag);
}

int hp_limits_parse(const char *text)
{
    static const char *const names[] = {
        [RLIMIT_MEMLOCK] = "memlock", [RLIMIT_STACK] = "stack", [RLIMIT_NOFILE] = "nofile",
        [RLIMIT_NPROC] = "nproc",     [RLIMIT_CORE] = "core",   [RLIMIT_AS] = "as",
        [RLIMIT_DATA] = "data",
    };
    struct hp_strings words = { 0 };
    int bits = 0;

    hp_strings_split(&words, text, ", \t");
    for (size_t i = 0; i < words.count; i++) {
        size_t limit = 0;
        while (limit < HP_COUNT(names) && !(names[limit] && strcasecmp(names[limit], words.at[i]) == 0))
            limit++;
        bits |= limit < HP_COUNT(names) ? 1 << limit : -1;
    }
    hp_strings_free(&words);
    return bits;
}
