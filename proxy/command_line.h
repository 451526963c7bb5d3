/* hproxy's command line: OpenSSH's, with subcommands and --settings added. A mistake in it is fatal. */
#pragma once

#include "proxy/config.h"
#include "proxy/hosts/show.h"

enum hp_action {
    HP_SSH_FORM,
    HP_COPY,
    HP_RUN,
    HP_UP,
    HP_DOWN,
    HP_HOSTS,
    HP_STATUS,
    HP_CONFIG,
    HP_HELP,
    HP_SHOW_VERSION
};

/* Starts zeroed. */
struct hp_command_line {
    enum hp_action action;
    struct hp_config config;
    struct hp_strings hosts, words;
    bool json, force, no_stdin, batch;

    /* For `run` */
    bool gather, broadcast_stdin, fail_fast, exec;
    uint32_t window;
    const char *output_dir;
    char *cwd;
    struct hp_strings env;
    const char *index_variable; /* Is set to each host's place in the list, counted from first_index. */
    uint32_t first_index;

    /* For `hosts` */
    const char *hosts_to_show;
    enum hp_hosts_form hosts_form;

    struct hp_strings ssh_options; /* Those that choose a machine or a way in. */
    struct hp_strings send_env, set_env;
    uint32_t declined; /* Extra bits that the command line turns off. */
    bool has_user, depends_on_directory;

    struct hp_strings for_ssh; /* The arguments, less our own. */
    const char *needs_ssh;     /* Why only the system's ssh can serve it, if so. */
};

void hp_command_line_parse(struct hp_command_line *line, char **argv);
