#include "proxy/subcommand.h"

#include <string.h>

extern const struct hp_subcommand hp_run_subcommand, hp_launch_subcommand, hp_oob_subcommand,
    hp_copy_subcommand, hp_up_subcommand, hp_down_subcommand, hp_status_subcommand, hp_trace_subcommand,
    hp_doctor_subcommand, hp_ps_subcommand, hp_top_subcommand, hp_kill_subcommand, hp_metrics_subcommand,
    hp_report_subcommand, hp_topo_subcommand, hp_fabric_subcommand, hp_hosts_subcommand, hp_config_subcommand,
    hp_env_subcommand, hp_help_subcommand;

const struct hp_subcommand *const hp_subcommands[] = {
    /* Running */
    &hp_run_subcommand,
    &hp_launch_subcommand,
    &hp_oob_subcommand,
    &hp_copy_subcommand,
    /* Agents */
    &hp_up_subcommand,
    &hp_down_subcommand,
    &hp_status_subcommand,
    /* Finding faults */
    &hp_trace_subcommand,
    &hp_doctor_subcommand,
    /* Watching */
    &hp_ps_subcommand,
    &hp_top_subcommand,
    &hp_kill_subcommand,
    &hp_metrics_subcommand,
    &hp_report_subcommand,
    /* Hardware */
    &hp_topo_subcommand,
    &hp_fabric_subcommand,
    /* Set-up */
    &hp_hosts_subcommand,
    &hp_config_subcommand,
    &hp_env_subcommand,
    &hp_help_subcommand,
    NULL,
};

const struct hp_subcommand *hp_subcommand_find(const char *name)
{
    const struct hp_subcommand *const *at = hp_subcommands;

    while (*at && strcmp(name, (*at)->name) != 0)
        at++;
    return *at;
}
