/* A rank's environment: the caller's, then what is true of this host, then the rank's own numbers. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "agent/launch/private.h"
#include "system/host_variables.h"
#include "system/job.h"
#include "system/os.h"

enum { RANK_VARIABLES = 4 };

static void add_unless_set(struct hp_strings *variables, const char *variable)
{
    if (!hp_variable_is_among(variable, variables))
        hp_strings_add(variables, variable);
}

void hp_environment_build(void)
{
    const Hp__Setup *setup = hp_crew.setup;
    struct hp_strings *variables = &hp_crew.environment;
    bool is_callers_host = strcmp(setup->callers_host, hp_host_name()) == 0;
    char *job = hp_job_of_this_process();

    hp_strings_add_all(variables, setup->environment, setup->n_environment);
    if (is_callers_host)
        hp_strings_add_all(variables, setup->callers_host_environment, setup->n_callers_host_environment);
    for (char **own = environ; *own; own++)
        if ((!is_callers_host && hp_variable_reach(*own, job != NULL) == HP_TRUE_OF_HOST) ||
            (hp_after(*own, "HPROXY_") && !hp_after(*own, HP_PLACE_VARIABLE "=")))
            add_unless_set(variables, *own);
    add_unless_set(variables, "PATH=/usr/bin:/bin");
    free(job);
}

void hp_environment_describe_job(const char *oob_name)
{
    struct hp_strings *variables = &hp_crew.environment;
    size_t size = hp_crew.plan->n_rank_hosts;

    hp_strings_take(variables, hp_format("HPROXY_SIZE=%zu", size));
    hp_strings_take(variables, hp_format("HPROXY_LOCAL_SIZE=%zu", hp_crew.count));
    hp_strings_take(variables, hp_format("HPROXY_HOST_INDEX=%u", hp_crew.host_number));
    hp_strings_take(variables, hp_format("HPROXY_HOST_COUNT=%u", hp_crew.plan->host_count));
    hp_strings_take(variables, hp_format(HP_OOB_VARIABLE "=%s", oob_name));
    hp_strings_take(variables, hp_format("PMI_FD=%d", HP_PMI_FD));
    hp_strings_take(variables, hp_format("PMI_SIZE=%zu", size));
    hp_strings_take(variables, hp_format("MPI_LOCALNRANKS=%zu", hp_crew.count));
    if (size > 1)
        hp_open_mpi_forbid(variables);
    for (size_t i = 0; i < RANK_VARIABLES; i++)
        hp_strings_add(variables, "");
}

char **hp_environment_of(const struct hp_local_rank *rank)
{
    char *own[RANK_VARIABLES] = {
        hp_format("HPROXY_RANK=%u", rank->number),
        hp_format("HPROXY_LOCAL_RANK=%zu", rank->local),
        hp_format("PMI_RANK=%u", rank->number),
        hp_format("MPI_LOCALRANKID=%zu", rank->local),
    };
    char **last = hp_crew.environment.at + hp_crew.environment.count - RANK_VARIABLES;

    for (size_t i = 0; i < RANK_VARIABLES; i++) {
        free(last[i]);
        last[i] = own[i];
    }
    return hp_crew.environment.at;
}
