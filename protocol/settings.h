/* Every setting, defined once for flags, variables, files and the wire. */
#pragma once

#include "protocol/base/timer.h"
#include "protocol/error.h"
#include "protocol/transport.h"

/* When Linux's TCP keepalive, on which ssh and sshd rely, gives up on a silent peer. */
#define HP_SSH_GIVES_UP_AFTER ((7200 + 9 * 75) * HP_SECOND)
/* The life of a login through a scheduler, whose job is its only authority. */
#define HP_LIFETIME_IN_A_JOB (HP_SECOND * 10 * 365 * 86400)
/* Long enough to route around a relay that has just failed. */
#define HP_ORDER_CONFIRMED_WITHIN (6 * HP_SECOND)

enum hp_bootstrap { HP_BOOTSTRAP_SSH, HP_BOOTSTRAP_SLURM, HP_BOOTSTRAP_COMMAND, HP_BOOTSTRAP_LOCAL };

struct hp_port_range {
    uint16_t low, high; /* Both 0 for any port. */
};

static inline bool hp_port_is_within(uint16_t port, struct hp_port_range range)
{
    return range.high == 0 || (port >= range.low && port <= range.high);
}

/* The strings are borrowed from the texts that were parsed, and are never NULL. */
struct hp_settings {
    enum hp_bootstrap bootstrap;
    const char *bootstrap_command, *agent_path, *runtime_dir, *job, *relays, *interface, *raise_limits;
    struct hp_port_range port_range;
    struct hp_transports transport;
    uint32_t fanout, direct_logins;
    uint32_t verbose; /* Levels: see trace/topic.h. */
    const char *log_file;
    bool syslog;
    hp_time connect_timeout, start_timeout, idle_timeout, login_lifetime;
    hp_time suspect_after, isolated_after, kill_grace;
    hp_time lost_after, timeout; /* 0 if not set. */
};

enum {
    HP_SETTING_IDENTITY = 1, /* Another value needs another login. */
    HP_SETTING_REMOTE = 2,   /* The far end of a login needs it. */
    HP_SETTING_ONE_CALL = 4, /* Nested calls do not inherit it. */
};

struct hp_setting {
    const char *name, *fallback;
    /* Returns what a good value looks like if `text` is none, else NULL. */
    const char *(*parse)(const struct hp_setting *setting, const char *text, void *value);
    size_t offset;
    int64_t least;
    unsigned flags;
    const char *help;
};

extern const struct hp_setting hp_setting_table[];
extern const size_t hp_setting_count;

/* Letter case does not matter, and _ stands for -. Returns NULL for an unknown name. */
const struct hp_setting *hp_setting_find(const char *name, size_t length);
int hp_settings_set(struct hp_settings *settings, const struct hp_setting *setting, const char *text,
                    struct hp_error *error);

/* The defaults, changed by each NAME=VALUE. */
int hp_settings_parse(struct hp_settings *settings, char *const *assignments, size_t count,
                      struct hp_error *error);
bool hp_settings_allow_ssh(const struct hp_settings *settings); /* As the way in, or behind Slurm. */
/* For how long silence alone is waited out. */
hp_time hp_settings_silence_limit(const struct hp_settings *settings);
/* From an order to stop until a host that is in reach has confirmed it. */
hp_time hp_settings_time_to_stop(const struct hp_settings *settings);
bool hp_assignment_has(const char *assignment, unsigned flag);

hp_time hp_duration_parse(const char *text); /* Such as 30, 1.5s or 5m; -1 for anything else. */

/* The RLIMIT_* numbers that a raise-limits value names, as bits; -1 if it names something else. */
int hp_limits_parse(const char *text);
