/* hproxy's command line: OpenSSH's, with subcommands and --settings added. */
#pragma once

#include "proxy/config.h"
#include "proxy/subcommand.h"

/* What a call asks of the agent. */
enum hp_action { HP_SSH_FORM, HP_RUN, HP_TASK, HP_COPY, HP_UP, HP_DOWN, HP_STATUS, HP_TRACE, HP_FOLLOW };

/* Starts zeroed. The parser fills in what the user wrote, and the subcommand what its call is to be. */
struct hp_command_line {
    const struct hp_subcommand *subcommand; /* NULL in the ssh form. */
    struct hp_strings options;              /* The subcommand's own: see options.h. */
    struct hp_config config;
    const char *hosts_text; /* As written, or NULL. */
    struct hp_strings hosts;
    struct hp_strings words; /* The command; for HP_TASK, a task's name and its arguments. */
    bool wants_help, wants_version, json, no_stdin, batch;
    bool has_double_dash;      /* `--` ended a subcommand's options. */
    bool host_may_be_mistyped; /* It stands where a subcommand could. */
    unsigned verbosity;        /* How many -v. */

    enum hp_action action;
    const char *origin; /* The socket of the one agent to ask, in place of the caller's own. */
    bool force, gather, broadcast_stdin, fail_fast, exec, fresh_login;
    bool keeps_affinity; /* On this host, the command gets the caller's CPUs instead of the job's, or all. */
    bool passes_limits;  /* On every host, it gets the caller's soft limits and umask. */
    uint32_t window;
    hp_time patience; /* See Request. */
    const char *output_dir;
    char *cwd;
    struct hp_strings env;
    const char *index_variable; /* Is set to each host's place in the list, counted from first_index. */
    uint32_t first_index;
    const char *program; /* What traces call a task. One without is not recorded, and saves no trace. */
    uint64_t launch;     /* HP_TRACE asks for this one ... */
    uint32_t latest;     /* ... or for so many. */
    bool wants_past;     /* For HP_STATUS: see Request. */

    struct hp_strings ssh_options; /* Those that choose a machine or a way in. */
    struct hp_strings send_env, set_env;
    uint32_t declined;             /* Extra bits that the command line turns off. */
    hp_time server_alive_interval; /* Each is -1 unless -o gives it. */
    int server_alive_count_max;
    struct hp_strings ssh_keywords; /* Those whose first value has been given. */

    struct hp_strings for_ssh; /* The arguments, less our own. */
    char *needs_ssh;           /* Why only the system's ssh can serve it, if so. */
};

/* Borrows `argv`. The settings are those of the flags alone, until hp_config_complete. */
int hp_command_line_parse(struct hp_command_line *line, char **argv, struct hp_error *error);
void hp_command_line_take_hosts(struct hp_command_line *line, const char *text); /* A mistake is fatal. */
bool hp_runs_commands(const struct hp_command_line *line);
